"""Make the bundle, and check it against the trained model."""

import logging

from kgwatch.files import write_json
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.footage import with_files
from kgwatch.pipeline.params import Params
from kgwatch.training.package import package
from kgwatch.training.trained import Trained

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    examples, spec = outputs.examples()
    examples = with_files(examples, params) if spec.is_video else examples
    encoder = paths.ENCODER if spec.is_video else None
    check = package(Trained.load(paths.MODEL), examples, encoder, paths.BUNDLE)
    write_json(paths.PACKAGING, check)
    log.info("  its scores are within %.1g of the trained model's", check["largest_difference"])

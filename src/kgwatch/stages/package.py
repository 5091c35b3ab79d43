"""Make the bundle, and check it against the trained model."""

import logging

from kgwatch import workspace as at
from kgwatch.bundle.package import package
from kgwatch.data.catalogue import data_root
from kgwatch.files import write_json
from kgwatch.model.trained import Trained
from kgwatch.params import Params
from kgwatch.stages import prepared
from kgwatch.stages.footage import data_path

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    examples, space = prepared.examples(data_root(data_path(params)))
    encoder = at.ENCODER if space.is_video else None
    check = package(Trained.load(at.MODEL), examples, encoder, at.BUNDLE)
    write_json(at.PACKAGING, check)
    log.info("  its scores are within %.1g of the trained model's", check["largest_difference"])

"""Train the detector."""

from kgwatch.files import atomic_folder
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.params import Params
from kgwatch.training.loop import train


def run(params: Params) -> None:
    examples, spec = outputs.examples()
    text = outputs.text_encoder(params) if spec.is_video else None
    trained = train(
        examples, outputs.graphs(), spec, text, params.method, params.train, params.seed
    )
    with atomic_folder(paths.MODEL) as folder:
        trained.save(folder)

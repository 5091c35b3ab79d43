"""Train the detector."""

from kgwatch import workspace as at
from kgwatch.files import whole_folder
from kgwatch.model.training import train
from kgwatch.params import Params
from kgwatch.stages import prepared


def run(params: Params) -> None:
    examples, space = prepared.examples()
    text = prepared.text_encoder(params) if space.is_video else None
    trained = train(
        examples, prepared.graphs(), space, text, params.method, params.train, params.seed
    )
    with whole_folder(at.MODEL) as folder:
        trained.save(folder)

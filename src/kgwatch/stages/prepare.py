"""Read, check and encode the data."""

from kgwatch import workspace as at
from kgwatch.data.catalogue import data_root, read_catalogue
from kgwatch.data.checks import check_catalogue
from kgwatch.data.store import save_examples
from kgwatch.errors import KgwatchError
from kgwatch.files import write_json
from kgwatch.params import Params
from kgwatch.stages.footage import data_path, read_examples, tell
from kgwatch.stages.kept_encoder import keep_encoder


def run(params: Params) -> None:
    data = data_path(params, redraw=True)
    catalogue = read_catalogue(data, params.missions)
    tell(catalogue.notes + check_catalogue(catalogue, at.DATA_DOCS))
    if not catalogue.missions:
        raise KgwatchError("the data is all Normal: name what to watch for in `missions`")
    if catalogue.precomputed:
        at.ENCODER.mkdir(parents=True, exist_ok=True)
    else:
        keep_encoder(params, catalogue.videos)
    examples, space = read_examples(catalogue, at.ENCODER, at.DATA_DOCS, params)
    save_examples(at.EXAMPLES, examples, space.model_dump(mode="json"))
    about = {"name": data_root(data).name, "synthetic": params.data is None}
    write_json(at.DATASET, about | {"missions": catalogue.missions})

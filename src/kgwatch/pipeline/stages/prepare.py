"""Read, check and encode the data."""

from kgwatch.data.catalogue import data_root, read_catalogue
from kgwatch.data.checks import check_catalogue
from kgwatch.data.store import save_examples
from kgwatch.errors import KgwatchError
from kgwatch.files import write_json
from kgwatch.pipeline import paths
from kgwatch.pipeline.footage import data_path, keep_encoder, read_examples, tell
from kgwatch.pipeline.params import Params


def run(params: Params) -> None:
    data = data_path(params, redraw=True)
    catalogue = read_catalogue(data, params.missions)
    tell(catalogue.notes + check_catalogue(catalogue, paths.DATA_DOCS))
    if not catalogue.missions:
        raise KgwatchError("the data is all Normal: name what to watch for in `missions`")
    if catalogue.precomputed:
        paths.ENCODER.mkdir(parents=True, exist_ok=True)
    else:
        keep_encoder(params)
    examples, spec = read_examples(catalogue, paths.ENCODER, paths.DATA_DOCS, params)
    save_examples(paths.EXAMPLES, examples, spec.model_dump(mode="json"))
    about = {"name": data_root(data).name, "synthetic": params.data is None}
    write_json(paths.DATASET, about | {"missions": catalogue.missions})

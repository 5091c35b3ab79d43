"""Read, check and encode the data."""

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.checks import check_catalogue
from kgwatch.data.data_docs import data_docs
from kgwatch.data.sources import data_name
from kgwatch.data.store import save_examples
from kgwatch.errors import KgwatchError
from kgwatch.files import write_json
from kgwatch.pipeline import footage, paths
from kgwatch.pipeline.params import Params


def run(params: Params) -> None:
    sources = footage.data_sources(params, redraw=True)
    with data_docs(paths.DATA_DOCS, data_name(sources)) as docs:
        catalogue = read_catalogue(sources, params.missions)
        footage.tell(check_catalogue(catalogue, docs))
        if not catalogue.missions:
            raise KgwatchError("the data is all Normal: name what to watch for in `missions`")
        if catalogue.precomputed:
            paths.ENCODER.mkdir(parents=True, exist_ok=True)
        else:
            footage.keep_encoder(params)
        examples, spec = footage.read_examples(catalogue, paths.ENCODER, docs, params)
        if spec.is_video:
            examples = footage.keep_near_duplicates_together(catalogue, examples, docs, params)
    save_examples(paths.EXAMPLES, examples, spec.model_dump(mode="json"))
    about = {"name": catalogue.name, "synthetic": params.data is None}
    write_json(paths.DATASET, about | {"missions": catalogue.missions})

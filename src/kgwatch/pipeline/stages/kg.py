"""Generate a concept graph for each mission."""

import logging
import shutil
from pathlib import Path

from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_folder, file_hash, write_json
from kgwatch.graph.generate import generate_graph, graph_in_words
from kgwatch.graph.storage import graph_filename, save_graph
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    _keep_edits(params.graph.folder)
    text, report = outputs.text_encoder(params), {}
    with atomic_folder(paths.GRAPHS) as folder:
        for mission in outputs.dataset().missions:
            generated = generate_graph(mission, params.graph, text, paths.cache("llm"))
            path = folder / graph_filename(mission)
            save_graph(generated.graph, path)
            log.info("%s", graph_in_words(generated))
            report[mission] = {
                "source": generated.source,
                "sha256": file_hash(path),
                "prompt_tokens": generated.prompt_tokens,
                "completion_tokens": generated.completion_tokens,
                "transcript": generated.transcript,
            }
    write_json(paths.GENERATION, report)


def _keep_edits(own_folder: Path | None) -> None:
    """This stage replaces its output, so a graph that was edited there becomes the user's own."""
    written = paths.read_json(paths.GENERATION) if paths.GENERATION.exists() else {}
    for mission, record in written.items():
        path = paths.GRAPHS / graph_filename(mission)
        if not path.exists() or file_hash(path) == record["sha256"]:
            continue
        if own_folder is None or record["source"] == "file" or (own_folder / path.name).exists():
            raise KgwatchError(
                f"{path} was edited, and this stage would overwrite it. Move it into the folder "
                "that graph.folder names, or delete it"
            )
        log.warning("  note: %s was edited, so it is kept in %s/ from now on", path, own_folder)
        shutil.move(path, own_folder / path.name)

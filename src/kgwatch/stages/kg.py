"""Generate a concept graph for each mission."""

import logging
import shutil
from pathlib import Path

from kgwatch import workspace as at
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash, whole_folder, write_json
from kgwatch.graph.generate import generate_graph
from kgwatch.graph.storage import graph_filename, save_graph
from kgwatch.params import Params
from kgwatch.stages import prepared

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    _keep_edits(params.graph.folder)
    text, report = prepared.text_encoder(params), {}
    with whole_folder(at.GRAPHS) as folder:
        for mission in prepared.dataset().missions:
            generated = generate_graph(mission, params.graph, text, at.cache("llm"))
            path = folder / graph_filename(mission)
            save_graph(generated.graph, path)
            log.info(
                "  %s: %d concepts (%s)", mission, len(generated.graph.concepts), generated.source
            )
            report[mission] = {
                "source": generated.source,
                "sha256": file_hash(path),
                "prompt_tokens": generated.prompt_tokens,
                "completion_tokens": generated.completion_tokens,
                "transcript": generated.transcript,
            }
    write_json(at.GENERATION, report)


def _keep_edits(own_folder: Path | None) -> None:
    """This stage replaces its output, so a graph that was edited there becomes the user's own."""
    written = at.read_json(at.GENERATION) if at.GENERATION.exists() else {}
    for mission, record in written.items():
        path = at.GRAPHS / graph_filename(mission)
        if not path.exists() or file_hash(path) == record["sha256"]:
            continue
        if own_folder is None or record["source"] == "file" or (own_folder / path.name).exists():
            raise KgwatchError(
                f"{path} was edited, and this stage would overwrite it. Move it into the folder "
                "that graph.folder names, or delete it"
            )
        log.warning("  note: %s was edited, so it is kept in %s/ from now on", path, own_folder)
        shutil.move(path, own_folder / path.name)

"""Writing a bundle, and checking it against the model that it was made from."""

import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kgwatch.bundle.bundle import DESCRIPTION, FORMAT, GRADIENT_SAMPLES, INDEX, Bundle
from kgwatch.bundle.detector import Detector, overall_logit, probability, run_logits
from kgwatch.bundle.knowledge import Knowledge
from kgwatch.bundle.reference import Reference
from kgwatch.bundle.scoring import score_video
from kgwatch.data.dataset import Example
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash, whole_folder, write_json
from kgwatch.graph.storage import graph_filename, save_graph
from kgwatch.model.export import export_forward, export_gradient
from kgwatch.model.trained import Trained

SCORE_TOLERANCE = 0.01
ALERT_TOLERANCE = 0.001
"""Alerts may differ only on a sample that scores this near to the threshold."""
CHECKED_VIDEOS, CHECKED_SAMPLES = 4, 32


def package(
    trained: Trained, examples: Sequence[Example], encoder: Path | None, folder: Path
) -> dict[str, float]:
    """Returns the check's figures. Without `encoder`, the bundle scores feature rows only."""
    with whole_folder(folder) as scratch:
        write_bundle(trained, examples, encoder, scratch)
        validation = [example for example in examples if example.video.split == "val"]
        return _compare(trained, Bundle.open(scratch), validation, decode=encoder is not None)


def write_bundle(
    trained: Trained, examples: Sequence[Example], encoder: Path | None, folder: Path
) -> None:
    optics, share = trained.optics, trained.settings.false_alarm_share
    reference = Reference.choose(examples, optics)
    normal = reference.normal
    if not len(normal.lengths):
        raise KgwatchError("the alert threshold needs Normal video in the validation split")
    scores = _trained_scores(trained, normal.sights, normal.lengths.tolist())
    tracks = [example.track for example in examples if example.video.split == "val"]
    sample_s = sum(t.duration_s for t in tracks) / sum(len(t.times) for t in tracks)
    description = {
        "method": optics.method,
        "space": optics.space.model_dump(),
        "window": trained.network.window,
        "threshold": float(np.quantile(scores, 1 - share)),
        "false_alarm_share": share,
        "normal_hours": len(scores) * sample_s / 3600,
    }
    write_json(folder / DESCRIPTION, description)
    np.savez(folder / "normal.npz", scores=scores, centre=optics.centre, scale=optics.scale)
    np.savez(folder / "reference.npz", allow_pickle=False, **reference.arrays())
    np.savez(folder / "vocabulary.npz", allow_pickle=False, **trained.vocabulary.arrays())
    (folder / "knowledge.bin").write_bytes(Knowledge(trained.graphs, trained.concepts).to_bytes())
    for graph in trained.graphs:
        save_graph(graph, folder / "graphs" / graph_filename(graph.mission))
    export_forward(trained, folder / "forward.xml")
    if optics.method == "grounded":
        export_gradient(trained, GRADIENT_SAMPLES, folder / "gradient.xml")
    if encoder:
        shutil.copytree(encoder, folder / "encoder", copy_function=shutil.copyfile)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    checksums = {path.relative_to(folder).as_posix(): file_hash(path) for path in files}
    write_json(folder / INDEX, {"format": FORMAT, "checksums": checksums})


def _trained_scores(trained: Trained, sights: np.ndarray, lengths: Sequence[int]) -> np.ndarray:
    knowledge = Knowledge(trained.graphs, trained.concepts)
    logits = run_logits(trained.forward, trained.network.window, knowledge, sights, lengths)
    return probability(overall_logit(logits))


def _compare(
    trained: Trained, bundle: Bundle, examples: Sequence[Example], decode: bool
) -> dict[str, float]:
    """On the videos that come nearest to the threshold, where a difference matters most."""
    starts = [trained.optics.sights(example.track)[:CHECKED_SAMPLES] for example in examples]
    expected = [_trained_scores(trained, sights, [len(sights)]) for sights in starts]
    nearest = np.argsort([np.abs(scores - bundle.threshold).min() for scores in expected])
    differences, samples = [], 0
    for index in nearest[:CHECKED_VIDEOS]:
        example, wanted = examples[index], expected[index]
        if decode:
            readings = itertools.islice(score_video(example.video.path, bundle), CHECKED_SAMPLES)
            found = np.array([reading.score for reading in readings])
        else:
            found = Detector(bundle).score_track(example.track).overall[:CHECKED_SAMPLES]
        if fault := _mismatch(wanted, found, bundle.threshold):
            raise KgwatchError(
                f"the bundle was not written: on {example.video.name} it {fault} the trained model"
            )
        differences.append(np.abs(found - wanted).max())
        samples += len(found)
    return {
        "samples_compared": samples,
        "largest_difference": float(max(differences)),
        "tolerance": SCORE_TOLERANCE,
    }


def _mismatch(wanted: np.ndarray, found: np.ndarray, threshold: float) -> str | None:
    if found.shape != wanted.shape:
        return "takes other samples than"
    if not (difference := np.abs(found - wanted).max()) <= SCORE_TOLERANCE:
        return f"scores {difference:.3f} away (the tolerance is {SCORE_TOLERANCE}) from"
    decided = np.abs(wanted - threshold) > ALERT_TOLERANCE
    if np.any(((found > threshold) != (wanted > threshold)) & decided):
        return "alerts on other samples than"
    return None

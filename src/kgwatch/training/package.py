"""Writing a bundle, and checking it against the model that it was made from."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

import numpy as np

from kgwatch.data.dataset import NORMAL, Example, FeatureSequence
from kgwatch.errors import KgwatchError
from kgwatch.files import atomic_folder, file_hash, write_json
from kgwatch.graph.storage import graph_filename, save_graph
from kgwatch.inference.bundle import DESCRIPTION, FORMAT, INDEX, Bundle
from kgwatch.inference.detector import Detector, overall_logit, run_logits
from kgwatch.inference.graph_state import GraphState
from kgwatch.inference.normalizer import VideoNormalizer
from kgwatch.inference.reference import Reference
from kgwatch.inference.threshold import Scale, logit, probability
from kgwatch.training.export import export_forward
from kgwatch.training.trained import Trained
from kgwatch.training.words import scale_of_words
from kgwatch.video.sampler import Sampler

SCORE_TOLERANCE = 0.01
ALERT_TOLERANCE = 0.001
"""Alerts may differ only on a sample that scores this near to the threshold."""
EMBEDDING_TOLERANCE = 0.1
"""Other arithmetic, as on Arm, moves an embedding by about 0.06, and the next crop by 0.3."""
CHECKED_VIDEOS, CHECKED_SAMPLES = 4, 32


def package(
    trained: Trained, examples: Sequence[Example], encoder: Path | None, folder: Path
) -> dict[str, float]:
    """Returns the check's figures. Without `encoder`, the bundle scores feature rows only."""
    with atomic_folder(folder) as scratch:
        write_bundle(trained, examples, encoder, scratch)
        validation = [example for example in examples if example.video.split == "val"]
        return _compare(trained, Bundle.open(scratch), validation, decode=encoder is not None)


def write_bundle(
    trained: Trained, examples: Sequence[Example], encoder: Path | None, folder: Path
) -> None:
    normalizer = trained.normalizer
    reference = Reference.choose(examples, normalizer)
    normal = [e.sequence for e in examples if (e.video.split, e.video.label) == ("val", NORMAL)]
    description = {
        "method": normalizer.method,
        "space": normalizer.spec.model_dump(),
        "window": trained.network.window,
        "scale": asdict(_scale(trained, normal)),
        "normal_hours": sum(sequence.duration_s for sequence in normal) / 3600,
    }
    write_json(folder / DESCRIPTION, description)
    arrays = {"context": trained.context, **normalizer.arrays()}
    np.savez(folder / "normal.npz", allow_pickle=False, **arrays)
    np.savez(folder / "reference.npz", allow_pickle=False, **reference.arrays())
    np.savez(folder / "vocabulary.npz", allow_pickle=False, **trained.vocabulary.arrays())
    (folder / "knowledge.bin").write_bytes(GraphState(trained.graphs, trained.concepts).to_bytes())
    for graph in trained.graphs:
        save_graph(graph, folder / "graphs" / graph_filename(graph.mission))
    export_forward(trained, folder / "forward.xml")
    if encoder:
        shutil.copytree(encoder, folder / "encoder", copy_function=shutil.copyfile)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    checksums = {path.relative_to(folder).as_posix(): file_hash(path) for path in files}
    write_json(folder / INDEX, {"format": FORMAT, "checksums": checksums})


def _scale(trained: Trained, normal: Sequence[FeatureSequence]) -> Scale:
    """The words' own scale, moved as far as the normal video justifies, or else that video's."""
    has_words = isinstance(trained.normalizer, VideoNormalizer)
    share = trained.settings.false_alarm_share
    if not normal and (share or not has_words):
        raise KgwatchError("the alert threshold needs Normal video in the validation split")
    scores, active = [np.zeros(0)], [np.zeros(0, bool)]
    for sequence in normal:
        scores.append(_trained_scores(trained, trained.normalizer.of_sequence(sequence)))
        active.append(trained.normalizer.is_active(sequence.features))
    every = np.concatenate(scores)
    if has_words:
        scale = scale_of_words(len(trained.graphs)).refined(every[np.concatenate(active)])
    else:
        scale = Scale.fit(every)
    if share:
        return Scale.with_threshold(float(logit(np.quantile(every, 1 - share))), scale.spread)
    return scale


def _trained_scores(trained: Trained, features: np.ndarray) -> np.ndarray:
    lengths = [len(features)]
    graph_state = GraphState(trained.graphs, trained.concepts)
    logits = run_logits(trained.forward, trained.network.window, graph_state, features, lengths)
    return probability(overall_logit(logits))


def _compare(
    trained: Trained, bundle: Bundle, examples: Sequence[Example], decode: bool
) -> dict[str, float]:
    """On the videos that come nearest to the threshold, where a difference matters most."""
    expected = [
        _trained_scores(trained, trained.normalizer.of_sequence(e.sequence)[:CHECKED_SAMPLES])
        for e in examples
    ]
    nearest = np.argsort([np.abs(logit(own) - logit(bundle.threshold)).min() for own in expected])
    differences, samples = [], 0
    for rank, index in enumerate(nearest[:CHECKED_VIDEOS]):
        example = examples[index]
        # One video shows whether the encoder is the one that training saw.
        sequence = _decoded(example, bundle) if decode and not rank else example.sequence
        features = trained.normalizer.of_sequence(sequence)[:CHECKED_SAMPLES]
        wanted = _trained_scores(trained, features)
        found = Detector(bundle).score_sequence(sequence).overall[:CHECKED_SAMPLES]
        if fault := _mismatch(wanted, found, bundle.threshold):
            raise KgwatchError(
                f"the bundle was not written: on {example.video.name} it {fault} the trained model"
            )
        differences.append(np.abs(found - wanted).max())
        samples += len(found)
    return {
        "samples_compared": samples,
        "largest_difference": float(max(differences, default=0)),
        "tolerance": SCORE_TOLERANCE,
    }


def _decoded(example: Example, bundle: Bundle) -> FeatureSequence:
    """The video's start through the bundle's encoder, which must see what training saw."""
    encoder, cached = bundle.shared_encoder, example.sequence.features[:CHECKED_SAMPLES]
    with encoder.open(example.video.path) as reader:
        samples = Sampler(encoder.sampling).samples(reader)
        times, rows = encoder.embed_timed(list(islice(samples, CHECKED_SAMPLES)))
    if rows.shape == cached.shape:
        pairs = zip(bundle.spec.split(rows), bundle.spec.split(cached), strict=True)
        if all(np.median(np.linalg.norm(a - b, axis=1)) < EMBEDDING_TOLERANCE for a, b in pairs):
            return replace(example.sequence, times=times, features=rows)
    raise KgwatchError(
        f"the bundle was not written: {example.video.name} no longer gives the embeddings that "
        "the model was trained with"
    )


def _mismatch(wanted: np.ndarray, found: np.ndarray, threshold: float) -> str | None:
    if not (difference := np.abs(found - wanted).max()) <= SCORE_TOLERANCE:
        return f"scores {difference:.3f} away (the tolerance is {SCORE_TOLERANCE}) from"
    decided = np.abs(wanted - threshold) > ALERT_TOLERANCE
    if np.any(((found > threshold) != (wanted > threshold)) & decided):
        return "alerts on other samples than"
    return None

"""Register the workspace's bundle, and make it the champion if it is clearly better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import numpy as np
from mlflow.entities.model_registry import ModelVersion

from kgwatch.data.dataset import Example
from kgwatch.evaluation.events import event_figures
from kgwatch.evaluation.metrics import detection_auc
from kgwatch.evaluation.report import score_examples
from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.footage import embed_videos, with_files
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.tracking import registry
from kgwatch.pipeline.tracking.detectors import SYNTHETIC_TAG, log_figures, version_tags
from kgwatch.pipeline.tracking.lineage import run_name, trained_params
from kgwatch.pipeline.tracking.runs import MODEL_TRAINING_VIEW, Link, open_run
from kgwatch.pipeline.tracking.store import ui_address

EXPERIMENT = "registry"
MIN_UNITS = 10
"""A bootstrap of fewer groups or videos is too sure of itself."""


@dataclass(frozen=True)
class Comparison:
    wins: bool
    reason: str
    gain: float = 0
    """In AUC, or 0 if the two could not be compared."""


def run(params: Params, model: str, margin: float, overrule: bool = False) -> Link:
    """Say what happened. A bundle is registered once, but compared again as the test split grows.

    A champion that a person chose is replaced only with `overrule`.
    """
    examples, bundle = with_files(outputs.examples()[0], params), Bundle.open(paths.BUNDLE)
    version = registry.version_of(model, bundle.id) or _register(params, model, bundle, examples)
    champion = registry.find_version(model, registry.CHAMPION)
    may_promote = overrule or not registry.chosen_by_hand(model)
    if champion and str(champion.version) == str(version.version):
        if overrule:
            registry.give_alias(version, registry.CHAMPION)
        outcome = "is already the champion"
    else:
        comparison = Comparison(True, "there was no version to compare with")
        if champion:
            comparison = _compare(bundle, champion, examples, margin)
            is_real = not outputs.dataset().synthetic
            if is_real and champion.tags.get("data") == SYNTHETIC_TAG and comparison.gain >= 0:
                comparison = Comparison(True, f"real data replaces synthetic; {comparison.reason}")
        rival = f"version {champion.version}" if champion else "none"
        registry.tag_version(version, {"compared_with": rival, "comparison": comparison.reason})
        if comparison.wins:
            registry.give_alias(version, registry.CHAMPION if may_promote else registry.CHALLENGER)
        outcome = _outcome(comparison, may_promote)
    page = f"models/{quote(model, safe='')}/versions/{version.version}{MODEL_TRAINING_VIEW}"
    return Link(f"{model} version {version.version} {outcome}", f"{ui_address()}/#/{page}")


def judge(
    examples: Sequence[Example], new: Sequence[np.ndarray], old: Sequence[np.ndarray], margin: float
) -> Comparison:
    """A challenger needs a gain in AUC of `margin`, with a paired interval that excludes zero.

    With too few groups to resample, videos are resampled: a gain then holds for these cameras only.
    """
    unit = "groups"
    if len({example.video.group for example in examples}) < MIN_UNITS:
        unit = "videos"
        examples = [replace(e, video=replace(e.video, group=e.video.name)) for e in examples]
    gain = detection_auc(examples, new) - detection_auc(examples, old)
    basis, interval = f"{len(gain.groups)} test {unit} that neither has seen", gain.interval()
    if gain.value is None or interval is None or len(gain.groups) < MIN_UNITS:
        return Comparison(False, f"the {basis} are too few to compare")
    return Comparison(
        gain.value >= margin and interval[0] > 0,
        f"AUC {gain.value:+.3f} ({interval[0]:+.3f} to {interval[1]:+.3f}) on {basis}",
        gain.value,
    )


def check_events(by_auc: Comparison, new: Mapping[str, Any], old: Mapping[str, Any]) -> Comparison:
    """No AUC makes up for events that are worse in one way and no better in the other."""
    caught, caught_before = (figures["incidents"]["caught"] for figures in (new, old))
    false, false_before = (figures["false_alerts"]["alerts"] for figures in (new, old))
    is_worse = max(caught - caught_before, false_before - false) <= 0 and (
        (caught, false) != (caught_before, false_before)
    )
    events = (
        f"catches {caught} incidents against {caught_before}, with {false} false events against "
        f"{false_before}"
    )
    return replace(by_auc, wins=by_auc.wins and not is_worse, reason=f"{events}; {by_auc.reason}")


def _register(
    params: Params, model: str, bundle: Bundle, examples: Sequence[Example]
) -> ModelVersion:
    videos = [example.video for example in examples if example.video.split != "test"]
    seen = {name for video in videos for name in (video.group, video.name)}
    report, name = paths.read_json(paths.METRICS), outputs.dataset().name
    title = run_name(f"{model}, {name}", params, params.seed, "train")
    with open_run(EXPERIMENT, title, trained_params(params) | {"bundle": bundle.id}) as record:
        log_figures(record, report)
        return registry.register(record, model, paths.BUNDLE, seen, version_tags(params, report))


def _compare(
    bundle: Bundle, champion: ModelVersion, examples: Sequence[Example], margin: float
) -> Comparison:
    with registry.downloaded(champion) as downloaded:
        rival = Bundle.open(downloaded.folder)
        unseen = [
            example
            for example in examples
            if example.video.split == "test"
            and downloaded.seen.isdisjoint((example.video.group, example.video.name))
        ]
        if rival.spec == bundle.spec:
            as_rival_sees = unseen
        elif rival.spec.is_video and bundle.spec.is_video:
            as_rival_sees = embed_videos([e.video for e in unseen], rival.folder / "encoder")
        else:
            return Comparison(False, "the two read different features")
        new, old = score_examples(bundle, unseen), score_examples(rival, as_rival_sees)
    by_auc = judge(unseen, new.overall, old.overall, margin)
    return check_events(by_auc, *(event_figures(one.examples, one.events()) for one in (new, old)))


def _outcome(comparison: Comparison, may_promote: bool) -> str:
    if not comparison.wins:
        return f"is not promoted: {comparison.reason}"
    if may_promote:
        return f"is the new champion: {comparison.reason}"
    return (
        f"is the challenger: {comparison.reason}. The champion was chosen by hand, so it stays "
        "until you run `kgwatch register --overrule`"
    )

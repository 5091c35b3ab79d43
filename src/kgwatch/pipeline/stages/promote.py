"""Register the workspace's bundle, and make it the champion if it is clearly better."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kgwatch.data.dataset import Example
from kgwatch.evaluation.metrics import Metric, detection_auc
from kgwatch.evaluation.report import score_examples
from kgwatch.inference.bundle import Bundle
from kgwatch.pipeline import outputs, paths
from kgwatch.pipeline.footage import embed_videos, with_files
from kgwatch.pipeline.params import Params
from kgwatch.pipeline.tracking import registry
from kgwatch.pipeline.tracking.store import connect, open_run

EXPERIMENT = "registry"
MIN_GROUPS = 10
"""A bootstrap of fewer groups is too sure of itself."""


@dataclass(frozen=True)
class Verdict:
    wins: bool
    reason: str


def run(params: Params, model: str, margin: float) -> str:
    """Say what happened. A bundle is registered once, but judged again as the test split grows."""
    examples = with_files(outputs.examples()[0], params)
    bundle = Bundle.open(paths.BUNDLE)
    version = registry.version_of(model, bundle.id)
    if version is None:
        seen = {example.video.group for example in examples if example.video.split != "test"}
        with open_run(EXPERIMENT, f"{model}, bundle {bundle.id}", {"bundle": bundle.id}) as record:
            version = registry.register(record, model, paths.BUNDLE, seen)

    champion = registry.find_version(model, registry.CHAMPION)
    if champion is None:
        verdict = Verdict(True, "there was no champion")
    elif str(champion.version) == str(version.version):
        return f"{model} version {version.version} is already the champion"
    else:
        with registry.downloaded(champion) as rival:
            unseen = [
                example
                for example in examples
                if example.video.split == "test" and example.video.group not in rival.seen_groups
            ]
            verdict = _contest(bundle, rival.folder, unseen, margin)

    client = connect()
    if verdict.wins:
        client.set_registered_model_alias(model, registry.CHAMPION, version.version)
    outcome = "is the new champion" if verdict.wins else "is not promoted"
    summary = f"{model} version {version.version} {outcome}: {verdict.reason}"
    client.update_model_version(model, version.version, summary)
    return summary


def judge(gain: Metric, margin: float) -> Verdict:
    """A challenger needs a gain in AUC of `margin`, with a paired interval that excludes zero."""
    groups, interval = len(gain.groups), gain.interval()
    if gain.value is None or interval is None or groups < MIN_GROUPS:
        return Verdict(False, f"the {groups} groups that neither has seen are too few to compare")
    return Verdict(
        gain.value >= margin and interval[0] > 0,
        f"its AUC is {gain.value:+.3f} ({interval[0]:+.3f} to {interval[1]:+.3f}) against the "
        f"champion's, on {groups} groups that neither has seen",
    )


def _contest(
    challenger: Bundle, rival: Path, examples: Sequence[Example], margin: float
) -> Verdict:
    champion, as_champion_sees = Bundle.open(rival), examples
    if champion.spec != challenger.spec:
        if not (champion.spec.is_video and challenger.spec.is_video):
            return Verdict(False, "the champion cannot read this data's features")
        videos = [example.video for example in examples]
        as_champion_sees = embed_videos(videos, rival / "encoder")
    new, old = (
        detection_auc(seen, score_examples(bundle, seen).overall)
        for bundle, seen in ((challenger, examples), (champion, as_champion_sees))
    )
    return judge(new - old, margin)

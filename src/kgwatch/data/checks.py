"""What a data set must satisfy, before encoding and after."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kgwatch.data.catalogue import Catalogue
from kgwatch.data.data_docs import DataDocs
from kgwatch.data.dataset import NORMAL, Example, Video
from kgwatch.data.expectations import Rule, validate
from kgwatch.data.labels import look_alike
from kgwatch.data.listing import content_keys
from kgwatch.data.problems import refuse, some, why_unreadable
from kgwatch.progress import progress

_QUIET_OVERRUN_S = 1.0


def check_catalogue(catalogue: Catalogue, docs: DataDocs, for_training: bool = True) -> list[str]:
    """Raise one error for all that would spoil a run, or else return notes for the user."""
    docs.note(catalogue.notes)
    docs.classes = class_rows(catalogue)
    problems, notes = validate("videos", _video_rows(catalogue), _video_rules(), docs)
    class_problems, class_notes = validate(
        "classes", docs.classes, _class_rules(for_training), docs
    )
    refuse(problems + class_problems, "the data")
    return catalogue.notes + notes + class_notes


def check_examples(
    catalogue: Catalogue, examples: Sequence[Example], docs: DataDocs
) -> tuple[list[Example], list[str]]:
    """The examples with their intervals clipped to their videos, and notes for the user."""
    rows = [_example_row(example, catalogue) for example in progress(examples, "videos checked")]
    problems, notes = validate("embeddings", rows, _example_rules(rows[0]["width"]), docs)
    refuse(problems, "the data")
    return [_clipped(example) for example in examples], notes


def _video_rules() -> list[Rule]:
    return [
        Rule("Every video can be decoded", "unreadable", "{reason}", most=0),
        Rule(
            "A group stays in one split",
            "apart_from_group",
            "{origin}: {name} is in {split}, but its group {group} has {rest_of_group}",
            most=0,
        ),
        Rule(
            "Identical files stay in one split",
            "apart_from_copies",
            "{origin}: {name} is in {split}, but identical files are not: {other_copies}. "
            "Keep one, or give them one group",
            most=0,
        ),
        Rule(
            "If any anomalous test video has an interval, all do",
            "lacks_interval",
            "{origin}: {name} is a test video of {label} with no interval, unlike the others",
            most=0,
        ),
    ]


def _video_rows(catalogue: Catalogue) -> list[dict[str, Any]]:
    videos = catalogue.videos
    # Packed features share their files, and their reader has dealt with the copies.
    contents = {} if catalogue.packed_frames else content_keys({v.name: v.path for v in videos})
    groups = _apart(videos, lambda video: video.group)
    copies = _apart(videos, lambda video: contents.get(video.name, video.name))
    events = {video.name for video in videos if video.split == "test" and video.label != NORMAL}
    by_frame = any(video.intervals for video in videos if video.name in events)
    rows = []
    for video, group, copy in zip(progress(videos, "videos checked"), groups, copies, strict=True):
        reason = "" if catalogue.precomputed else why_unreadable(video.path)
        rows.append(
            {
                **_identity(video, catalogue),
                "label": video.label,
                "unreadable": int(bool(reason)),
                "reason": reason,
                "apart_from_group": int(bool(group)),
                "rest_of_group": group,
                "apart_from_copies": int(bool(copy)),
                "other_copies": copy,
                "lacks_interval": int(by_frame and video.name in events and not video.intervals),
            }
        )
    return rows


def _identity(video: Video, catalogue: Catalogue) -> dict[str, str]:
    origin = catalogue.stated[video.name].origin
    return {"name": video.name, "origin": origin, "group": video.group, "split": video.split}


def _apart(videos: Sequence[Video], key: Callable[[Video], str]) -> list[str]:
    """For each video, where the others of its key are, or nothing if most are in its own split."""
    names: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for video in videos:
        names[key(video)][video.split].append(video.name)
    found = []
    for video in videos:
        by_split = names[key(video)]
        own = len(by_split[video.split])
        found.append(
            "; ".join(
                f"{some(others, 2)} in {split}"
                for split, others in by_split.items()
                if split != video.split and len(others) >= own
            )
        )
    return found


def _class_rules(for_training: bool) -> list[Rule]:
    tested = Rule(
        "Every class has test videos",
        "test",
        "{name} has no test video, so figures that need it are undefined",
        least=1,
        fatal=False,
    )
    spelt = Rule(
        "No label looks like a misspelling of another",
        "lookalikes",
        "the labels {name} and {lookalike} are taken as two classes; is one misspelt?",
        most=0,
        fatal=False,
    )
    if not for_training:
        return [spelt, tested]
    return [
        Rule(
            "Normal has training and validation videos",
            "normal_splits",
            "training needs Normal videos in both the train and the val split, so from two groups "
            "or more; there are {train} in train, {val} in val and {test} in test. Add some, or "
            "set their split in a manifest. The other labels are: {others}",
            least=2,
        ),
        Rule(
            "Every class has training videos",
            "train",
            "{name} has no training video ({val} in val, {test} in test), only its graph",
            least=1,
            fatal=False,
        ),
        Rule(
            "Every class that is trained has validation videos",
            "unvalidated",
            "{name} has no validation video, so it has no say in the choice of checkpoint",
            most=0,
            fatal=False,
        ),
        spelt,
        tested,
    ]


def class_rows(catalogue: Catalogue) -> list[dict[str, Any]]:
    counts = Counter((video.label, video.split) for video in catalogue.videos)
    others = some([*catalogue.missions, *catalogue.left_out], 20) or "none"
    rows = []
    labels = [NORMAL, *catalogue.missions, *catalogue.left_out]
    for index, label in enumerate((NORMAL, *catalogue.missions)):
        alike = [other for other in labels[index + 1 :] if look_alike(label, other)]
        train, val, test = counts[label, "train"], counts[label, "val"], counts[label, "test"]
        rows.append(
            {"name": label, "train": train, "val": val, "test": test, "others": others}
            | {"normal_splits": bool(train) + bool(val) if label == NORMAL else None}
            | {"unvalidated": int(train > 0 and not val)}
            | {"lookalikes": len(alike), "lookalike": some(alike)}
        )
    return rows


def _example_rules(width: int) -> list[Rule]:
    return [
        Rule("Every video has samples", "samples", "{name} gave no sample", least=1),
        Rule(
            "Embeddings have one width",
            "width",
            f"{{name}} has embeddings {{width}} wide, not {width}",
            least=width,
            most=width,
        ),
        Rule(
            "Embeddings are finite",
            "non_finite",
            "{name} has values that are NaN or infinite ({non_finite})",
            most=0,
        ),
        Rule(
            "Intervals start inside their video",
            "intervals_outside",
            "{outside_rows}: the event starts after the end of {name} ({duration_s:g} s)",
            most=0,
        ),
        Rule(
            "Intervals end inside their video, or nearly",
            "overrun_s",
            "an event ends {overrun_s:g} s after the end of {name}, and is clipped",
            most=_QUIET_OVERRUN_S,
            fatal=False,
        ),
        Rule(
            "Videos decode from start to end",
            "gaps",
            "{name} is damaged or cut off; these seconds are lost: {lost}",
            most=0,
            fatal=False,
        ),
    ]


def _example_row(example: Example, catalogue: Catalogue) -> dict[str, Any]:
    video, sequence, features = example.video, example.sequence, example.sequence.features
    outside = [span for span in video.intervals if span[0] >= sequence.duration_s]
    return {
        **_identity(video, catalogue),
        "samples": len(features),
        "width": features.shape[1],
        "non_finite": int(np.count_nonzero(~np.isfinite(features))),
        "duration_s": sequence.duration_s,
        "intervals_outside": len(outside),
        "outside_rows": ", ".join(catalogue.origins[video.name, span] for span in outside),
        "overrun_s": max((end - sequence.duration_s for _, end in video.intervals), default=0.0),
        "gaps": len(sequence.gaps),
        "lost": some(f"{start:.1f}-{end:.1f}" for start, end in sequence.gaps),
    }


def _clipped(example: Example) -> Example:
    last = example.sequence.duration_s
    intervals = tuple((start, min(end, last)) for start, end in example.video.intervals)
    return replace(example, video=replace(example.video, intervals=intervals))

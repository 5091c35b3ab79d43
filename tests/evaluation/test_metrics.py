from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from kgwatch.data.dataset import NORMAL, Example, FeatureSequence, Video
from kgwatch.evaluation import metrics


def example(label, group, samples=1, intervals=(), site="", frames=None):
    """A video at 10 frames and 2 samples a second."""
    frames = frames or 5 * samples
    video = Video(group, Path(group), label, "test", group, site, intervals)
    sequence = FeatureSequence(
        np.arange(samples) / 2, np.zeros((samples, 1), np.float32), frames, frames / 10
    )
    return Example(video, sequence)


def clips(*scores):
    return [np.atleast_1d(np.array(score, dtype=float)) for score in scores]


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.sampled_from("abc")), max_size=25))
def test_auc_is_the_share_of_pairs_in_order_within_a_site(rows):
    pairs = [
        (high > low) + (high == low) / 2
        for high, anomalous, site in rows
        for low, other_anomalous, other_site in rows
        if anomalous and not other_anomalous and site == other_site
    ]
    examples = [
        example("Arson" if anomalous else NORMAL, str(number), site=site)
        for number, (_, anomalous, site) in enumerate(rows)
    ]
    measured = metrics.detection_auc(examples, clips(*(row[0] for row in rows))).value
    assert measured == (pytest.approx(np.mean(pairs)) if pairs else None)


@pytest.mark.parametrize("frames", [31, 32, 33, 35])
def test_frame_auc_equals_scikit_learn_on_every_frame(frames):
    examples = [
        example("Arson", "a", 7, ((0.7, 1.3), (2.9, frames / 10)), frames=frames),
        example(NORMAL, "b", 7, frames=frames),
    ]
    scores = list(np.random.default_rng(frames).random((2, 7)))
    frame = np.arange(frames)
    labels = np.r_[((frame >= 7) & (frame < 13)) | (frame >= 29), np.zeros(frames)]
    by_frame = [own[frame // 5] for own in scores]

    assert metrics.detection_auc(examples, scores).value == pytest.approx(
        roc_auc_score(labels, np.concatenate(by_frame))
    )
    assert metrics.within_video_auc(examples, scores).value == pytest.approx(
        roc_auc_score(labels[:frames], by_frame[0])
    )


def test_without_intervals_a_clip_has_its_mean_score():
    examples = [example("Gun", "a", 2), example(NORMAL, "b", 2)]
    scores = clips([0.5, 0.5], [0.0, 0.9])
    assert metrics.detection_auc(examples, scores).value == 1
    assert metrics.within_video_auc(examples, scores).value is None


def test_recognising_the_site_earns_nothing():
    examples = [
        example(label, f"{site}{index}", site=site)
        for site, labels in {
            "road": ["Gun", "Gun", NORMAL],
            "shop": ["Gun", NORMAL, NORMAL],
        }.items()
        for index, label in enumerate(labels)
    ]
    assert metrics.detection_auc(examples, clips(1, 1, 1, 0, 0, 0)).value == 0.5


def test_class_auc_leaves_out_other_classes_and_the_mean_those_without_clips():
    examples = [example("Gun", "a"), example("Fall", "b"), example(NORMAL, "c")]
    figures = [
        metrics.detection_auc(examples, clips(1, 0, 0.5), label)
        for label in ("Gun", "Fall", "Arson")
    ]
    assert [figure.value for figure in figures] == [1, 0, None]
    assert metrics.mean_of(figures).value == 0.5
    assert figures[2].interval() is None


def noisy_clips(copies=1):
    labels = np.arange(40) % 2
    scores = labels + np.random.default_rng(1).normal(size=40)
    examples = [example("Gun" if label else NORMAL, f"g{i}") for i, label in enumerate(labels)]
    return examples * copies, clips(*scores) * copies


def test_more_clips_from_the_same_groups_do_not_narrow_the_interval():
    figure = metrics.detection_auc(*noisy_clips())
    low, high = figure.interval()
    assert low + 0.05 < figure.value < high - 0.05
    assert metrics.detection_auc(*noisy_clips(copies=5)).interval() == pytest.approx((low, high))


def test_a_paired_difference_cancels_what_two_models_share():
    examples, scores = noisy_clips()
    better = [own + 0.3 * (index % 2) for index, own in enumerate(scores)]
    new, old = metrics.detection_auc(examples, better), metrics.detection_auc(examples, scores)
    assert new.interval()[0] < old.value
    assert (new - old).interval()[0] > 0


def test_scores_must_match_the_samples():
    with pytest.raises(ValueError, match="one finite score"):
        metrics.detection_auc([example("Gun", "a", 3)], clips([1, 2]))


def test_no_false_alert_in_ten_hours_still_allows_three():
    assert metrics.false_alert_rate(0, 10)["per_hour_bound"] == pytest.approx(0.2996, abs=1e-4)
    assert metrics.false_alert_rate(0, 0)["per_hour"] is None

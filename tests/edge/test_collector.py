import numpy as np

from kgwatch.adaptation.segments import Segment
from kgwatch.adaptation.settings import DAY_S, AdaptSettings
from kgwatch.edge.collector import Collector
from kgwatch.edge.store.database import State
from kgwatch.edge.store.segments import thin_segments
from kgwatch.video.decode import VideoReader
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video


def test_one_segment_is_kept_for_each_span_with_activity(tmp_path):
    video = draw_video(
        tmp_path / "v.mp4", [Event("Fighting", 4, 8), Event("Fighting", 44, 46)], 50, fps=8
    )
    collector, kept = Collector("door", Sampling(), every_s=10), []
    with VideoReader(video) as reader:
        for sample in Sampler(Sampling()).samples(reader):
            collector.add(sample, np.array([sample.time_s]))
            if segment := collector.take(sample.time_s):
                kept.append(Segment.from_bytes(segment).features[:, 0].tolist())
    assert kept == [[4.25, 4.75, 5.25, 5.75], [44.25, 44.75, 45.25, 45.75]]


def test_a_box_keeps_its_latest_segments_and_a_thin_past(tmp_path):
    settings = AdaptSettings()
    with State.claim(tmp_path) as state, state.writing() as db:
        for day in range(1, 201):
            db.executemany("INSERT INTO segments VALUES (?, x'')", [(day * DAY_S,)] * 100)
            thin_segments(db, day * DAY_S, settings)
        days = [round(row[0] / DAY_S) for row in db.execute("SELECT clock_s FROM segments")]
    assert set(days) == set(range(110, 201))
    assert sum(day > 185 for day in days) == 1500
    assert len(days) < 1.25 * settings.max_segments

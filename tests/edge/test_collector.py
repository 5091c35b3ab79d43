import numpy as np

from kgwatch.adaptation.segments import Segment
from kgwatch.edge.collector import Collector
from kgwatch.video.decode import VideoReader
from kgwatch.video.sampler import Sampler, Sampling
from kgwatch.video.synthetic import Event, draw_video


def test_one_segment_is_kept_for_each_span_with_activity(tmp_path):
    video = draw_video(
        tmp_path / "v.mp4", [Event("Fighting", 4, 8), Event("Fighting", 44, 46)], 50, fps=8
    )
    collector, kept = Collector("door", Sampling(), every_s=10), []
    with VideoReader(video) as reader:
        for glimpse in Sampler(Sampling()).glimpses(reader):
            collector.add(glimpse, np.array([glimpse.time_s]))
            if segment := collector.take(glimpse.time_s):
                kept.append(Segment.from_bytes(segment).sights[:, 0].tolist())
    assert kept == [[4.25, 4.75, 5.25, 5.75], [44.25, 44.75, 45.25, 45.75]]

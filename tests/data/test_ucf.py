import shutil

import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.errors import KgwatchError

VIDEOS = [
    "Anomaly-Videos-Part-1/Arson/Arson001_x264.mp4",
    "Anomaly-Videos-Part-1/Arson/Arson002_x264.mp4",
    "Anomaly-Videos-Part-3/RoadAccidents/RoadAccidents001_x264.mp4",
    "Testing_Normal_Videos_Anomaly/Normal_Videos_003_x264.mp4",
    "Training-Normal-Videos-Part-1/Normal_Videos001_x264.mp4",
]
TRAIN = "Arson/Arson001_x264.mp4\r\nTraining_Normal_Videos_Anomaly/Normal_Videos001_x264.mp4\r\n"
EVENTS = """Normal_Videos_003_x264.mp4  Normal  -1  -1  -1  -1
RoadAccidents001_x264.mp4  RoadAccidents  1  15  31  45
Arson002_x264.mp4  Arson  16  30  -1  -1
"""


@pytest.fixture
def ucf(lay_out):
    repeated = "Normal_Videos_for_Event_Recognition/Normal_Videos_003_x264.mp4"
    return lambda events=EVENTS: lay_out(
        [*VIDEOS, repeated], Anomaly_Train=TRAIN, Temporal_Anomaly_Annotation=events
    )


@pytest.mark.parametrize(
    "events",
    [
        EVENTS,
        "".join(sorted(EVENTS.splitlines(keepends=True))),
        EVENTS.replace("  ", "\t").encode("utf-16"),
        ("Events\nvideo;class;from;to\n;;;\n" + EVENTS.replace("  ", ";")).encode("utf-8-sig"),
        EVENTS.upper().replace("\n", "\r\n\r\n"),
    ],
    ids=["plain", "sorted", "unicode text", "spreadsheet", "capitals"],
)
def test_lists_and_videos_are_joined_by_name(ucf, events):
    videos = read_catalogue(ucf(events)).videos
    assert [video.name for video in videos] == VIDEOS
    assert [(video.label, video.split == "test", video.intervals) for video in videos] == [
        ("Arson", False, ()),
        ("Arson", True, ((0.5, 1),)),
        ("RoadAccidents", True, ((0, 0.5), (1, 1.5))),
        ("Normal", True, ()),
        ("Normal", False, ()),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("", "Arson002_x264.mp4 has no interval"),
        ("Arson002_x264.mp4 Arson -1 -1 -1 -1", "line 3: .*Arson002_x264.mp4 is Arson but has no"),
        ("Arson002_x264.mp4 Arson 30 16 -1 -1", "line 3: .* ends before it starts"),
        ("Arson002_x264.mp4 Arson 16 30 45", "line 3: expected"),
        ("Arson002_x264.mp4 Arson 1,000 1,200", "line 3: expected"),
    ],
)
def test_a_test_video_needs_a_sound_interval(ucf, row, message):
    with pytest.raises(KgwatchError, match=message):
        read_catalogue(ucf("\n".join([*EVENTS.splitlines()[:2], row])))


def test_a_partial_download_is_used_and_said_to_be_partial(ucf):
    folder = ucf()
    shutil.rmtree(folder / "Anomaly-Videos-Part-3")
    catalogue = read_catalogue(folder)
    assert len(catalogue.videos) == 4
    assert "RoadAccidents001" in catalogue.notes[0]


def test_a_training_copy_of_a_test_video_is_left_out_aloud(ucf):
    folder = ucf()
    shutil.copy(folder / VIDEOS[3], folder / VIDEOS[4])
    catalogue = read_catalogue(folder)
    assert [video.name for video in catalogue.videos] == VIDEOS[:4]
    assert "copies of test videos" in catalogue.notes[0]


def test_a_flat_folder_of_real_test_videos(real_data):
    videos = read_catalogue(real_data / "ucf-whole").videos
    assert [video.split for video in videos] == ["test"] * 21
    assert sum(bool(video.intervals) for video in videos) == 16

"""Exports in the forms that CVAT and Label Studio write. The videos run at 30 frames a second."""

import json
import zipfile

import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.errors import KgwatchError


def described(export, missions=None):
    return {v.name: (v.label, v.intervals) for v in read_catalogue(export, missions).videos}


def cvat_task(number, source, subset="default", start=0, step=1):
    return (
        f"<task><id>{number}</id><name>day</name><size>{len(range(start, 60, step))}</size>"
        f"<mode>interpolation</mode><subset>{subset}</subset><start_frame>{start}</start_frame>"
        f"<frame_filter>{f'step={step}' * (step > 1)}</frame_filter>"
        f"<source>{source}</source></task>"
    )


def cvat_track(label, frames, outside=(), task=None):
    boxes = (f'<box frame="{n}" outside="{int(n in outside)}" keyframe="0"/>' for n in frames)
    owner = f' task_id="{task}"' if task else ""
    return f'<track id="0" label="{label}"{owner}>{"".join(boxes)}</track>'


def cvat(meta, *tracks):
    return f"<annotations><version>1.1</version><meta>{meta}</meta>{''.join(tracks)}</annotations>"


def test_a_cvat_task_in_its_archive(lay_out):
    folder = lay_out(["videos/till 1.mp4"])
    tracks = [
        cvat_track("Stealing", [*range(3, 10), *range(45, 60)], outside=[9]),
        cvat_track("Stealing", range(6, 16), outside=[15]),
        cvat_track("person", range(60)),
    ]
    with zipfile.ZipFile(export := folder / "task.zip", "w") as archive:
        archive.writestr("annotations.xml", cvat(cvat_task(4, "till 1.mp4"), *tracks))
    wanted = {"videos/till 1.mp4": ("Stealing", ((0.1, 0.5), (1.5, 2)))}
    assert described(export, ["Stealing"]) == wanted
    with pytest.raises(KgwatchError, match=r"task\.zip task 4: .* several labels"):
        described(export)


def test_a_cvat_project_numbers_its_frames_on_within_a_subset(lay_out):
    folder = lay_out(["a.mp4", "b.mp4", "c.mp4"])
    tasks = cvat_task(3, "c.mp4", "Test") + cvat_task(1, "a.mp4", "Train", 10, 5)
    tasks += cvat_task(2, "b.mp4", "Train")
    tracks = cvat_track("Gun", [15, 20, 25], task=1), cvat_track("Gun", range(90, 120), task=2)
    (export := folder / "all.xml").write_text(
        cvat(f"<project><tasks>{tasks}</tasks></project>", *tracks)
    )
    assert described(export) == {
        "a.mp4": ("Gun", ((0.5, 1),)),
        "b.mp4": ("Gun", ((1, 2),)),
        "c.mp4": ("Normal", ()),
    }
    assert read_catalogue(export).videos[2].split == "test"


def task(url, *values, **data):
    result = [{"from_name": "label", "to_name": "video", "value": value} for value in values]
    return {"id": 7, "data": {"video": url, **data}, "annotations": [{"result": result}]}


TIMELINE = {"ranges": [{"start": 13, "end": 36}], "timelinelabels": ["Gun"]}


def test_each_kind_of_label_studio_region(lay_out):
    names = ["till 1.mp4", "day 1/b.mp4", "day 2/b.mp4", "c.mp4", "d.mp4", "e.mp4"]
    keys = [{"frame": n, "time": n / 10, "enabled": on} for n, on in ((3, 1), (5, 0), (16, 1))]
    tasks = [
        task("/data/upload/3/0a1b2c3d-till_1.mp4", TIMELINE, fps=24),
        task(
            "/data/local-files/?d=cctv/day%201/b.mp4", {"start": 0.2, "end": 1, "labels": ["Gun"]}
        ),
        task("s3://cctv/day 2/b.mp4", {"sequence": keys, "duration": 2, "labels": ["Gun"]}),
        task("https://files.example/c.mp4?signature=x", {"choices": ["Gun"]}),
        task("d.mp4"),
        task("e.mp4") | {"annotations": [{"result": [], "was_cancelled": True}]},
    ]
    (export := lay_out(names) / "project.json").write_text(json.dumps(tasks))
    assert described(export) == {
        "till 1.mp4": ("Gun", ((0.5, 1.5),)),
        "day 1/b.mp4": ("Gun", ((0.2, 1),)),
        "day 2/b.mp4": ("Gun", ((0.2, 0.5), (1.5, 2))),
        "c.mp4": ("Gun", ()),
        "d.mp4": ("Normal", ()),
    }
    assert "unlabelled videos are left out: e.mp4" in read_catalogue(export).notes[0]


def test_a_timeline_is_read_at_the_projects_rate_and_never_at_a_guess(lay_out):
    (export := lay_out(["a.mp4"]) / "project.json").write_text(
        json.dumps([task("a.mp4", TIMELINE)])
    )
    with pytest.raises(KgwatchError, match=r"frameRate.*project\.xml"):
        described(export)
    for tag, interval in (('frameRate="48.0"', (0.25, 0.75)), ("", (0.5, 1.5))):
        export.with_suffix(".xml").write_text(f'<View><Video name="video" {tag}/></View>')
        assert described(export) == {"a.mp4": ("Gun", (interval,))}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", "no archive", "not an export of CVAT"),
        ("a.xml", "<annotations>", "not an export of CVAT"),
        ("a.xml", cvat("<job/>"), "job's export does not name its video"),
        ("a.xml", cvat(cvat_task(1, "gone.mp4")), "task 1: there is no video 'gone.mp4'"),
        ("a.xml", cvat(cvat_task(1, "b.mp4")), "may be any of 1/b.mp4, 2/b.mp4"),
        ("a.json", '[{"video": "b.mp4"}]', "not JSON-MIN"),
        ("a.json", "[" * 9999, "not Label Studio's export"),
        ("a.json", json.dumps([task("a.txt")]), "task 7: its data names no video"),
    ],
    ids=lambda value: value[:12],
)
def test_a_faulty_export_is_explained(lay_out, name, content, message):
    (export := lay_out(["1/b.mp4", "2/b.mp4"]) / name).write_text(content)
    with pytest.raises(KgwatchError, match=message):
        read_catalogue(export)

from pathlib import Path

import numpy as np
import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.dataset import Example, FeatureSequence, Video
from kgwatch.data.listing import content_hash
from kgwatch.errors import KgwatchError


def by_name(catalogue, field):
    return {video.name: getattr(video, field) for video in catalogue.videos}


def test_class_folders(lay_out):
    folder = lay_out(
        ["normal/a.mp4", "Gun/day 1/b.MOV", "Gun/._b.MOV", "Gun/Thumbs.db", "Gun/c.pdf"]
    )
    (folder / "Arson").mkdir()
    catalogue = read_catalogue(folder)
    assert by_name(catalogue, "label") == {"Gun/day 1/b.MOV": "Gun", "normal/a.mp4": "Normal"}
    assert catalogue.notes == [
        "the folder Arson holds no video",
        "files that are not named as videos are left out: Gun/c.pdf",
    ]


def test_class_folders_inside_split_folders(lay_out):
    catalogue = read_catalogue(lay_out(["Train/Gun/a.mp4", "valid/Gun/a.mp4", "test/Gun/a.mp4"]))
    assert [video.split for video in catalogue.videos] == ["train", "test", "val"]
    assert catalogue.missions == ("Gun",)


def test_a_link_back_up_the_tree_ends(lay_out):
    folder = lay_out(["Gun/a.mp4"])
    (folder / "Gun/again").symlink_to(folder / "Gun")
    assert len(read_catalogue(folder).videos) == 1


def test_a_video_outside_the_class_folders_is_not_dropped(lay_out):
    with pytest.raises(KgwatchError, match=r"b\.mp4 is in no class folder"):
        read_catalogue(lay_out(["Gun/a.mp4", "b.mp4"]))


@pytest.mark.parametrize(("name", "message"), [(".", "no videos"), ("absent", "no file or folder")])
def test_no_data(tmp_path, name, message):
    with pytest.raises(KgwatchError, match=message):
        read_catalogue(tmp_path / name)


def test_missions_choose_and_spell_the_classes(lay_out):
    folder = lay_out(["Normal/a.mp4", "road_accidents/a.mp4", "Gun/a.mp4", "Gun/b.mp4"])
    catalogue = read_catalogue(folder, ["RoadAccidents", "Fall"])
    assert [video.label for video in catalogue.videos] == ["Normal", "RoadAccidents"]
    assert (catalogue.missions, catalogue.left_out) == (("RoadAccidents", "Fall"), {"Gun": 2})
    assert "Gun (2)" in catalogue.notes[0]


@pytest.mark.parametrize("missions", [["normal"], ["Gun", "GUN"]])
def test_a_mission_is_a_class_of_its_own(lay_out, missions):
    with pytest.raises(KgwatchError, match="same class"):
        read_catalogue(lay_out(["Gun/a.mp4"]), missions)


def test_the_choice_of_missions_moves_no_video(lay_out):
    folder = lay_out([f"{label}/{i}.mp4" for label in ("Normal", "A", "B") for i in range(9)])
    fewer, every = (by_name(read_catalogue(folder, m), "split") for m in (["A"], None))
    assert fewer.items() < every.items()


def test_a_new_video_follows_its_group(lay_out):
    manifest = "path,label,split,group\na.mp4,A,test,door\nb.mp4,A,,Door\n"
    catalogue = read_catalogue(lay_out(["a.mp4", "b.mp4"], manifest=manifest))
    assert by_name(catalogue, "split") == {"a.mp4": "test", "b.mp4": "test"}


def test_for_testing_takes_all_that_is_not_marked_as_training(lay_out):
    names = [f"{i}.mp4" for i in range(9)]
    rows = [f"{name},A,{'train' if name == '0.mp4' else ''}" for name in names]
    folder = lay_out(names, manifest="\n".join(["path,label,split", *rows]))
    tested = by_name(read_catalogue(folder, for_testing=True), "split")
    assert tested == dict.fromkeys(names[1:], "test")


def test_the_real_clips_keep_their_test_split(real_data):
    catalogue = read_catalogue(real_data / "cctv")
    assert len(catalogue.videos) == 815
    assert sum(video.split == "test" for video in catalogue.videos) == 381
    pairs = {(video.group, video.split) for video in catalogue.videos}
    assert len(pairs) == len(dict(pairs))


def test_a_folder_of_numbered_pictures_is_one_video(lay_out):
    pictures = [f"Gun/{clip}/{n:03}.jpg" for clip in ("a", "a_gt", "b") for n in (1, 2)]
    folder = lay_out(pictures, fps="10")
    catalogue = read_catalogue(folder)
    assert [video.name for video in catalogue.videos] == ["Gun/a", "Gun/b"]
    assert "fps.txt" not in str(catalogue.notes)
    assert read_catalogue(lay_out(manifest="path,label\nGun/b,Gun")).videos == catalogue.videos[1:]

    hashes = {content_hash(folder / "Gun/a"), content_hash(folder / "Gun/b")}
    hashes.add(content_hash(lay_out(fps="5") / "Gun/a"))
    hashes.add(content_hash(lay_out(["Gun/a/003.jpg"]) / "Gun/a"))
    assert len(hashes) == 4


@pytest.mark.parametrize("order", [1, -1])
def test_reviewed_clips_join_as_training_data_and_move_nothing(lay_out, order):
    clips = [f"box/{n}.mp4" for n in range(30)]
    own = [f"shop/{label}/{n}.mp4" for label in ("Normal", "Gun") for n in range(15)]
    folder = lay_out([*own, *(f"synced/{clip}" for clip in clips), "synced/box/verdicts.json"])
    rows = [f"{clip},Gun,box/camera {clip},1,2" for clip in clips]
    (folder / "synced/manifest.csv").write_text(
        "\n".join(["path,label,group,start_s,end_s", *rows])
    )

    alone = read_catalogue(folder / "shop").videos
    joined = read_catalogue([folder / "shop", folder / "synced"][::order]).videos
    assert joined[: len(alone)] == alone
    assert {(v.split, v.intervals) for v in joined[len(alone) :]} == {("train", ((1, 2),))}
    assert len(read_catalogue(folder / "synced", for_testing=True).videos) == 30


def test_sources_may_repeat_each_others_names(lay_out):
    folder = lay_out([f"{site}/videos/Gun/1.mp4" for site in "abc"])
    catalogue = read_catalogue([folder / site / "videos" for site in "abc"])
    assert by_name(catalogue, "path") == {
        "Gun/1.mp4": folder / "a/videos/Gun/1.mp4",
        "videos/Gun/1.mp4": folder / "b/videos/Gun/1.mp4",
        "c/videos/Gun/1.mp4": folder / "c/videos/Gun/1.mp4",
    }


@pytest.mark.parametrize(("interval", "wanted"), [((1, 2), [2, 3]), ((0.6, 0.7), [2])])
def test_a_lead_in_is_not_labelled_as_the_incident(interval, wanted):
    video = Video("a", Path(), "Gun", "train", "a", intervals=(interval,))
    example = Example(video, FeatureSequence(np.arange(6) / 2, np.zeros((6, 1)), 90, 3))
    assert list(np.flatnonzero(example.labelled_samples())) == wanted

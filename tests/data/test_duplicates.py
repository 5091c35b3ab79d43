import numpy as np
import pytest

from kgwatch.data.catalogue import read_catalogue
from kgwatch.data.duplicates import join_near_duplicates

NAMES = [f"{label}/{n:02}.mp4" for label in ("Normal", "Gun") for n in range(30)]


def scenes(recording_of):
    """As an encoder's embeddings do, all lie in one narrow cone."""
    random = np.random.default_rng(0)
    recordings = random.normal(size=(len(NAMES), 256))
    return {
        name: 5 + recordings[recording_of(index)] + 0.3 * random.normal(size=256)
        for index, name in enumerate(NAMES)
    }


def test_clips_of_a_recording_share_a_split_and_no_other_video_moves(lay_out):
    catalogue = read_catalogue(lay_out(NAMES))
    videos, notes = join_near_duplicates(catalogue, scenes(lambda i: i % 30 if i % 30 < 10 else i))
    before, after = ({video.name: video for video in own} for own in (catalogue.videos, videos))
    pairs = list(zip(NAMES[:10], NAMES[30:40], strict=True))
    assert any(before[a].split != before[b].split for a, b in pairs)
    assert all(
        (after[a].split, after[a].group) == (after[b].split, after[b].group) for a, b in pairs
    )
    assert all(after[name] == before[name] for name in NAMES[10:30] + NAMES[40:])
    assert notes[0].startswith("20 videos look like clips of 10 recordings")


def test_a_site_of_two_cameras_keeps_its_splits_and_is_warned(lay_out):
    catalogue = read_catalogue(lay_out(NAMES))
    videos, notes = join_near_duplicates(catalogue, scenes(lambda i: i % 2))
    assert videos == catalogue.videos
    assert len(notes) == 2 and "look alike" in notes[0]


@pytest.mark.parametrize("column", ["group", "split"])
def test_what_a_manifest_states_stands(lay_out, column):
    rows = [f"{name},{name[:-7]},{['train', 'test'][i % 2]}" for i, name in enumerate(NAMES)]
    catalogue = read_catalogue(lay_out(NAMES, manifest="\n".join([f"path,label,{column}", *rows])))
    assert join_near_duplicates(catalogue, scenes(lambda i: i // 2)) == (catalogue.videos, [])


def test_reviewed_clips_change_no_other_videos_group(lay_out):
    clips = [f"box/{n}.mp4" for n in range(60)]
    folder = lay_out([*(f"shop/{name}" for name in NAMES), *(f"reviewed/{c}" for c in clips)])
    (folder / "reviewed/manifest.csv").write_text("path,label\n" + ",Gun\n".join([*clips, ""]))
    seen = scenes(lambda i: i // 2) | {f"reviewed/{clip}": np.zeros(256) for clip in clips}
    alone, _ = join_near_duplicates(read_catalogue(folder / "shop"), scenes(lambda i: i // 2))
    joined, _ = join_near_duplicates(read_catalogue([folder / "shop", folder / "reviewed"]), seen)
    assert joined[: len(alone)] == alone

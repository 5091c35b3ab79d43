"""`build`, and what its bundle makes of real video with no footage behind it."""

import shutil

import av
import numpy as np
import pytest

from kgwatch.api import Bundle, Detector, score_frames, score_video
from kgwatch.cli.main import main
from kgwatch.inference.threshold import DEFAULT_RATE, default_level, logit
from kgwatch.training.words import scale_of_words
from rig.filters import TROUBLE, filtered
from tests.tiny_imagebind import write_tiny_imagebind
from tests.training.encoders.test_other_encoders import save_as_clip
from tests.workspaces import kgwatch


@pytest.fixture(scope="module")
def built(once, bundle_folder):
    """`bundle_folder` has downloaded the encoder."""

    def fill(folder):
        (empty := folder / "empty").mkdir(parents=True)
        output = kgwatch(empty, "build", "Arson", "Fighting", "Teapots", "--out", "bundle")
        (folder / "output").write_text(output)

    folder = once("built", fill)
    return Bundle.open(folder / "empty/bundle"), (folder / "output").read_text()


def frames(path, from_s, to_s):
    with av.open(path) as video:
        for number, frame in enumerate(video.decode(video=0)):
            if from_s <= frame.time < to_s and number % 3 == 0:
                yield frame.time, frame.to_ndarray(format="rgb24")


def test_it_prints_the_concepts_and_leaves_only_the_bundle(built):
    bundle, output = built
    assert "bright flames" in output
    assert "nothing close to 'Teapots'" in output
    assert [path.name for path in bundle.folder.parent.iterdir()] == ["bundle"]


def test_a_fight_alerts_under_its_name_and_its_motion_supports_no_teapot(built, real_data):
    bundle, fight = built[0], frames(real_data / "ucf-whole/Fighting033_x264.mp4", 19, 25)
    readings = list(score_frames(fight, bundle))
    assert {reading.mission for reading in readings if reading.alert} == {"Fighting"}
    moving = max(readings, key=lambda reading: reading.score).window
    calm = moving * (np.arange(moving.shape[1]) != bundle.spec.width)
    scores = Detector(bundle).score_features(np.vstack([moving, calm]), [len(calm)] * 2).missions
    _, fighting, teapots = logit(scores[len(calm) - 1]) - logit(scores[-1])
    assert fighting > 1
    assert abs(teapots) < 0.1


def test_passers_by_raise_nothing(built, real_data):
    walkers = frames(real_data / "ucf-whole/Normal_Videos_010_x264.mp4", 0, 6)
    assert not any(reading.alert for reading in score_frames(walkers, built[0]))


def test_a_fire_keeps_its_alert_when_nothing_moves_for_ten_minutes(built, real_data):
    seen = list(frames(real_data / "ucf-whole/Arson016_x264.mp4", 55, 58))
    still = [(58 + tick / 2, seen[-1][1]) for tick in range(1200)]
    readings = list(score_frames([*seen, *still], built[0]))
    assert all(reading.alert and reading.mission == "Arson" for reading in readings[6:])


def test_normal_footage_becomes_the_reference_and_only_a_bundle_is_replaced(
    synthetic, tmp_path, capsys
):
    encoder, out = save_as_clip(write_tiny_imagebind(tmp_path), tmp_path / "clip"), tmp_path / "out"
    clip = shutil.copy(synthetic / "Normal/000.mp4", tmp_path)

    def build(*arguments):
        return main(["build", "--out", str(out), "--encoder", encoder, *arguments])

    assert build("Fall", "--normal", str(clip)) == 0
    assert len(Bundle.open(out).reference.bank) == 1
    assert len(list(score_video(clip, Bundle.open(out)))) == 4
    assert build("Gun") == 0
    (out / "notes.txt").write_text("mine")
    assert build("Fall") == build("Fall", "fall") == build("normal") == 1
    assert Bundle.open(out).missions == ["Gun"]
    message = capsys.readouterr().err
    assert "holds more than a bundle" in message
    assert "'fall' is the same as 'Fall'" in message


@pytest.mark.parametrize("trouble", TROUBLE)
def test_camera_trouble_neither_hides_a_fight_nor_invents_an_event(
    built, real_data, tmp_path, caplog, trouble
):
    def readings(name, span):
        path = real_data / f"ucf-whole/{name}_x264.mp4"
        return list(
            score_video(filtered(path, tmp_path / "v.mp4", TROUBLE[trouble], span), built[0])
        )

    assert not any(reading.alert for reading in readings("Normal_Videos_006", (0, 8)))
    is_called_poor = "so noisy" in caplog.text
    assert is_called_poor == (trouble == "gain noise")
    fighting = logit([reading.mission_scores[1] for reading in readings("Fighting033", (17, 26))])
    assert fighting.max() > fighting[:4].max() + 1.5
    for_fights_alone = logit(scale_of_words(1).score(default_level(DEFAULT_RATE)))
    assert is_called_poor or fighting.max() > for_fights_alone

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.cli.main import build_parser, main
from kgwatch.edge.site.hours import Hours
from kgwatch.edge.site.loading import Description
from kgwatch.edge.site.model import CameraSettings, Site
from kgwatch.errors import KgwatchError
from tests.workspaces import CHECKOUT

SITE = """\
bundle: bundle
state: /var/lib/kgwatch
timezone: Europe/Berlin
cameras:
  door:
    source: rtsp://admin:${DOOR_PASSWORD}@127.0.0.1/live
    aspect: 16:9
    hours: mon-fri 18:00-07:00
    zones:
      - [[0, 0], [1, 0], [0.5, 1]]
    masks:
      - [0, 0, 0.5, 0.25]
  007: /dev/video0
"""


@pytest.fixture(autouse=True, scope="module")
def password():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOOR_PASSWORD", "hunter@2")
        yield


def load(folder, text=SITE, **options):
    (file := folder / "site.yaml").write_text(text)
    return Description.read(file, options).site()


def test_a_site_file_is_read_with_paths_from_its_folder_and_secrets_from_outside(tmp_path):
    site = load(tmp_path, keep_days="7", adaptation=["period_s=60"])
    door = site.source("door")
    assert (site.bundle, site.state) == (tmp_path / "bundle", Path("/var/lib/kgwatch"))
    assert (site.keep_days, site.adaptation.period_s) == (7, 60)
    assert list(site.cameras) == ["door", "007"]
    assert (door.place.login, door.aspect) == (("admin", "hunter@2"), 16 / 9)
    assert (door.zones[0][2], door.masks[0][2]) == ((0.5, 1), (0.5, 0.25))
    assert "hunter" not in repr(site)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("aspect", "aspekt", "line 7: cameras.door.aspekt: .* Did you mean aspect"),
        ("bundle:", "bundel:", "line 1: bundel: .* Did you mean bundle"),
        ("bundle: bundle\n", "", "site.yaml: bundle: is required"),
        ("DOOR_PASSWORD", "NOT_SET", "line 6: .* environment variable NOT_SET"),
        ("rtsp://admin:${DOOR_PASSWORD}", "rtsp:/admin:hunter2", "line 6: .* not a video"),
        ("source: rtsp://admin:${DOOR_PASSWORD}", "rtsp://a:hunter2@b: c", "line 6: .*<a URL>"),
        ("aspect: 16:9", "main_stream: rtsp://a:hunter2@b", "line 7: .* show the masked areas"),
        ("aspect: 16:9", "main_stream: http://a:hunter2@b", "line 7: .* one of rtsp, rtsps"),
        ("Berlin", "Bonn", "line 3: timezone"),
        ("timezone: Europe/Berlin", "#", "line 8: cameras.door.hours: needs the site's timezone"),
        ("mon-fri", "mon-fry", "line 8: .*'fry' is not a day"),
        ("0.5, 0.25", "320, 60", "line 12: .* fractions"),
        ("[0.5, 1]", "[0.5, 0]", "line 10: .* one line"),
        ("007", "door", "line 13: this key is already on line 5"),
        ("007: /dev/video0", "007:", "line 13: cameras.007.source"),
        ("    aspect", "\taspect", "line 7 is not valid YAML"),
        ("cameras:", "keep_days: nan\ncameras:", "line 4: keep_days"),
        ("cameras:", "mqtt: mqtt://127.0.0.1/a+\ncameras:", "line 4: mqtt: .* topic"),
        ("cameras:", "ca_file: site.yaml\ncameras:", "line 4: ca_file: .* no certificate"),
        ("cameras:", "adaptation: {perod_s: 1}\ncameras:", "line 4: .* Did you mean period_s"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_without_a_password(tmp_path, old, new, message):
    with pytest.raises(KgwatchError, match=message) as refusal:
        load(tmp_path, SITE.replace(old, new))
    assert "hunter" not in str(refusal.value)


@given(st.integers(0, len(SITE)), st.integers(0, 9), st.text(" \n:-[]{},#0a$", max_size=3))
def test_any_slip_gives_a_site_or_a_message(tmp_path_factory, at, length, typed):
    with suppress(KgwatchError):
        site = load(tmp_path_factory.getbasetemp(), SITE[:at] + typed + SITE[at + length :])
        assert all(site.source(name).place for name in site.cameras)


def test_the_file_holds_all_that_the_options_do():
    options = vars(build_parser().parse_args(["watch"])).keys()
    fields = Site.model_fields | CameraSettings.model_fields
    keys = {info.alias or name for name, info in fields.items()}
    assert options - keys == {"handler", "config", "sources", "mask"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("/dev/video0 --adapt windw=1", "--adapt windw"),
        ("/dev/video0 --timeout 0", "--timeout: must be greater"),
        ("/dev/video0 --aspect wide", "--aspect of video0: must be WIDTH:HEIGHT"),
        ("/dev/video0 --fps yard=5", "--fps is for the sources"),
        ("", "a SOURCE or --config: is required"),
    ],
)
def test_a_bad_option_is_named(capsys, options, message):
    assert main(["watch", *options.split(), "--bundle", "b", "--state", "s"]) == 1
    assert re.search(message, capsys.readouterr().err)


MONDAY = datetime(2024, 1, 1)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Tue 9:00-11:00", [33, 34]),
        ("sun 22:00-02:00", [0, 1, 166, 167]),
        ("sunday-mon 00:00-01:00", [0, 144]),
        ("sat, sun", range(120, 168)),
        ("23:00-24:00", range(23, 168, 24)),
    ],
)
def test_hours_of_the_week(text, hours):
    span = Hours.parse(text)
    assert [n for n in range(168) if MONDAY + timedelta(hours=n) in span] == list(hours)


@pytest.mark.parametrize("text", ["", "9-17", "09:00-09:00", "24:00-01:00", "mo", "mon-", "mon,"])
def test_unclear_hours_are_refused(text):
    with pytest.raises(ValueError, match=r"such as|must differ"):
        Hours.parse(text)


def test_a_source_on_the_command_line_does_not_replace_the_file_s_masked_cameras(tmp_path):
    with pytest.raises(KgwatchError, match="line 4: cameras"):
        load(tmp_path, sources=["door=/dev/video1"])


def test_the_manual_s_site_file_is_valid(tmp_path, monkeypatch):
    monkeypatch.setenv("MQTT_PASSWORD", "secret")
    printed = re.search(r"```yaml\n(.*?)```", (CHECKOUT / "docs/site.md").read_text(), re.S)[1]
    assert load(tmp_path, printed).cameras["door"].hours


def test_hours_are_the_site_s_own_in_winter_and_in_summer(tmp_path):
    site = load(tmp_path)
    mondays = [datetime(2024, month, 1, 16, 30, tzinfo=UTC) for month in (1, 7)]
    assert [site.is_on_duty("door", moment) for moment in mondays] == [False, True]
    assert site.is_on_duty("007", mondays[0])

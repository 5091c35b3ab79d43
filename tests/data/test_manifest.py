import contextlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kgwatch.data import tables
from kgwatch.data.catalogue import read_catalogue
from kgwatch.errors import KgwatchError

VIDEOS = ["café/entrée 1.mp4", "yard/b.mp4"]
CLEAN = """path,label,split,group,site,start_s,end_s
café/entrée 1.mp4,Fighting,test,cam1,shop,1.5,75.25
café/entrée 1.mp4,Fighting,test,cam1,shop,80,90
yard/b.mp4,Normal,val,cam2,shop,,
"""
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace("1.5", "1,5").replace("75.25", "75,25"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "backslashes": CLEAN.replace("yard/", ".\\yard\\").replace("café/", "café\\"),
    "capitals": CLEAN.upper(),
    "small letters": CLEAN.lower(),
    "headings": CLEAN.replace("start_s,end_s", "Start (s),End-S"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "title": 'sep=,\nClips, "spring" review;,,\n\n' + CLEAN,
    "comment": CLEAN + "# checked twice\n",
    "two files joined": HEADER + ROWS[0] + HEADER + "".join(ROWS[1:]),
    "row order": HEADER + "".join(reversed(ROWS)),
    "repeated row": CLEAN + ROWS[0],
    "more columns": "".join(f"{i or ''},{line},\n" for i, line in enumerate(CLEAN.splitlines())),
    "short row": CLEAN.replace("shop,,", "shop"),
    "said once": CLEAN.replace("test,cam1,shop,80", ",,,80"),
    "clock times": CLEAN.replace("75.25", "1:15.25").replace("90", "00:01:30"),
    "placeholders": CLEAN.replace("shop,,", "shop,N/A,-"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_manifest_reads_the_same_however_it_was_saved(lay_out, form):
    fight, normal = clean = read_catalogue(lay_out(VIDEOS, manifest=CLEAN)).videos
    assert (fight.name, fight.label, fight.split) == (VIDEOS[0], "Fighting", "test")
    assert (fight.intervals, normal.intervals) == (((1.5, 75.25), (80, 90)), ())
    assert read_catalogue(lay_out(manifest=FORMS[form])).videos == clean


@pytest.mark.parametrize(
    "time", ["1200.5", "1,200.5", "1.200,5", "1\xa0200,5", "20:00,5", "1200.5 s"]
)
def test_spellings_of_a_time(lay_out, time):
    folder = lay_out(["a.mp4"], manifest=f"path;label;start_s;end_s\na.mp4;Gun;0;{time}")
    assert read_catalogue(folder).videos[0].intervals == ((0, 1200.5),)


def test_files_copied_from_a_mac_are_found_under_the_same_names(lay_out):
    folder = lay_out([unicodedata.normalize("NFD", name) for name in VIDEOS], manifest=CLEAN)
    assert [video.name for video in read_catalogue(folder).videos] == VIDEOS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("path,", "file,", "needs a header row with the columns path and label"),
        ("group", "groups", "did you mean group"),
        ("site", "label", "label appears twice"),
        ("1.5,75.25", "1,5,75,25", "line 2: more cells"),
        ("75.25", '"1,234"', "line 2: the time 1,234 is ambiguous"),
        ("75.25", "soon", "line 2: 'soon' is not a time"),
        ("75.25", "inf", "line 2: 'inf' is not a time"),
        ("75.25", "", "line 2: an event needs both"),
        ("80,90", "90,80", "line 3: the event ends at 80"),
        ("Normal", "Nor\tmal", "line 4: the label .* invisible"),
        ("val", "holdout", "line 4: the split is 'holdout'"),
        ("Normal", "", "line 4: yard/b.mp4 has no label"),
        ("yard/", "D:\\yard\\", "line 4: .* Windows drive"),
        ("shop,,", "shop,1,2", "line 4: yard/b.mp4 is Normal"),
        ("Fighting", "Arson", "line 2, .*line 3: .* several labels: Arson, Fighting"),
        ("cam2", '"cam2', "line 4: .*quote"),
    ],
)
def test_a_fault_is_named_with_its_line(lay_out, old, new, message):
    with pytest.raises(KgwatchError, match=message):
        read_catalogue(lay_out(VIDEOS, manifest=CLEAN.replace(old, new, 1)))


def test_missing_and_broken_files_are_listed_at_once(lay_out):
    folder = lay_out(["ok.mp4"], manifest="path,label\nok.mp4,A\nx.mp4,A\ny.mp4,A\nbad.mp4,A\n")
    (folder / "bad.mp4").write_text("not video")
    with pytest.raises(KgwatchError, match=r"(?s)3 problems.*x\.mp4.*y\.mp4.*bad\.mp4"):
        read_catalogue(folder)


def test_a_workbook_is_refused_with_advice(lay_out):
    with pytest.raises(KgwatchError, match="save it as CSV"):
        read_catalogue(lay_out(manifest=b"PK\x03\x04\x14\x00\x00\x00" * 9))


def test_limits_on_size(lay_out):
    with pytest.raises(KgwatchError, match="200,000 lines"):
        read_catalogue(lay_out(manifest="path,label\n" + "a.mp4,A\n" * tables.MAX_LINES))
    with (lay_out() / "manifest.csv").open("w") as file:
        file.truncate(10**10)
    with pytest.raises(KgwatchError, match="64 MB"):
        read_catalogue(lay_out())


@given(st.text("aest éèüößñøÉ€", min_size=1), st.sampled_from(["utf-8", "cp1252", "utf-16"]))
def test_accents_survive_each_encoding(tmp_path_factory, name, encoding):
    path = tmp_path_factory.getbasetemp() / "accents.csv"
    text = f"path,label\nx{name}.mp4,Normal\n"
    path.write_bytes(text.encode(encoding))
    assert tables.read_text(path) == text


@given(st.lists(st.text('a.,;:"\n\r/\\-1e é\0', max_size=8) | st.just("a.mp4"), max_size=12))
def test_no_manifest_crashes_the_reader(tmp_path_factory, cells):
    folder = tmp_path_factory.getbasetemp() / "fuzz"
    folder.mkdir(exist_ok=True)
    (folder / "a.mp4").touch()
    (folder / "manifest.csv").write_text("path,label,start_s,end_s\n" + ",".join(cells))
    with contextlib.suppress(KgwatchError):
        assert [video.name for video in read_catalogue(folder).videos] == ["a.mp4"]


def test_a_wrong_folder_is_one_problem_however_many_rows_name_it(lay_out):
    rows = [f"clips/day {n % 7}/{n}.mp4,Gun" for n in range(3000)]
    with pytest.raises(
        KgwatchError, match=r"lines 2, 3, .* 2,995 more: there is no folder 'clips'$"
    ):
        read_catalogue(lay_out(manifest="\n".join(["path,label", *rows])))


def test_a_long_list_of_problems_is_cut_short(lay_out):
    rows = [f"{n}.mp4,Gun" for n in range(3000)]
    with pytest.raises(KgwatchError, match="3,000 problems") as raised:
        read_catalogue(lay_out(manifest="\n".join(["path,label", *rows])))
    assert len(str(raised.value).splitlines()) < 40


def test_a_file_whose_name_is_latin_1_is_found_as_it_is_typed(lay_out):
    folder = lay_out(["a.mp4"], manifest="path,label\nentrée.mp4,Gun")
    file = (folder / "a.mp4").rename(folder / "entr\udce9e.mp4")
    assert read_catalogue(folder).videos[0].path == file

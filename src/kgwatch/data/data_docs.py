"""The pages that say what the checks found: an index of ours, and Great Expectations' own."""

import html
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kgwatch.data.problems import DataRefused
from kgwatch.errors import KgwatchError

_MOST_ROWS = 1000
_COLUMNS = {"name": "File", "origin": "Listed in", "group": "Group", "split": "Split"}
# The stock pages fetch scripts and a tracked logo from other hosts. Ours name surveillance
# footage, so they may fetch nothing, and get the little style that they then lack.
_HEAD = """<head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px sans-serif; margin: 2em auto; max-width: 70em; color: #222; background: #fff }
table { border-collapse: collapse; margin: .5em 0 }
td, th { border-top: 1px solid #ddd; padding: .3em 1em; text-align: left; vertical-align: top }
img, footer, .navbar, .col-md-2, [data-toggle=collapse] { display: none !important }
.fa-check-circle::before { content: "passed "; color: green; font-style: normal }
.fa-times::before { content: "failed "; color: crimson; font-style: normal }
.Passed { color: green } .Failed { color: crimson }
</style>"""


@dataclass(frozen=True)
class Finding:
    message: str
    fatal: bool
    row: Mapping[str, Any] = field(default_factory=dict)
    """The video that it is about, if any."""


@dataclass
class DataDocs:
    folder: Path
    data_name: str
    findings: list[Finding] = field(default_factory=list)
    classes: Sequence[Mapping[str, Any]] = ()
    """Each class's `name`, and its videos in `train`, `val` and `test`."""

    def note(self, notes: Sequence[str]) -> None:
        self.findings += [Finding(note, fatal=False) for note in notes]

    def write(self, status: str) -> None:
        shutil.rmtree(self.folder / "static", ignore_errors=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        title = f"Data checks of {html.escape(self.data_name)}"
        parts = [
            f"<!DOCTYPE html>{_HEAD}<title>{title}</title></head><h1>{title}</h1>",
            f'<p><b class="{status}">{status}</b>, {time.strftime("%Y-%m-%d %H:%M")}</p>',
        ]
        for heading, fatal in (("To mend", True), ("Notes", False)):
            parts += _findings(heading, [one for one in self.findings if one.fatal == fatal])
        if self.classes:
            counts = [
                [row[key] for key in ("name", "train", "val", "test")] for row in self.classes
            ]
            parts += ["<h2>Videos</h2>", _table(["Class", "train", "val", "test"], counts)]
        if links := list(self._link_pages(title)):
            parts += ["<h2>Every check, by Great Expectations</h2><ul>", *links, "</ul>"]
        (self.folder / "index.html").write_text("\n".join(parts), "utf-8", "backslashreplace")

    def _link_pages(self, title: str) -> Iterator[str]:
        for page in sorted(self.folder.glob("*/**/*.html")):
            text, path = page.read_text(encoding="utf-8"), page.relative_to(self.folder)
            text = text.replace("<head>", _HEAD, 1).replace("<body>", f"<body><h1>{title}</h1>", 1)
            page.write_text(text, encoding="utf-8")
            if path.parts[0] == "validations":
                yield f'<li><a href="{path.as_posix()}">{path.parts[1]}</a></li>'


@contextmanager
def data_docs(folder: Path, data_name: str) -> Iterator[DataDocs]:
    """Replace the pages with what the block finds, however it ends. A refusal points to them."""
    shutil.rmtree(folder, ignore_errors=True)
    docs, status = DataDocs(folder, data_name), "Unfinished"
    try:
        yield docs
        status = "Passed"
    except KgwatchError as error:
        status, known = "Failed", {finding.message for finding in docs.findings}
        problems = error.problems if isinstance(error, DataRefused) else [str(error)]
        docs.findings += [Finding(problem, True) for problem in problems if problem not in known]
        raise KgwatchError(f"{error}\nThe checks are in {folder / 'index.html'}") from None
    finally:
        docs.write(status)


def _findings(heading: str, findings: Sequence[Finding]) -> list[str]:
    if not findings:
        return []
    shown = findings[:_MOST_ROWS]
    columns = _COLUMNS if any("origin" in one.row for one in shown) else {}
    rows = [
        [*(one.row[key] if "origin" in one.row else "" for key in columns), one.message]
        for one in shown
    ]
    more = f"<p>And {len(findings) - len(shown):,} more.</p>" * (len(findings) > len(shown))
    return [f"<h2>{heading}</h2>", _table([*columns.values(), "Finding"], rows), more]


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells)

    return "\n".join(["<table>", line("th", header), *(line("td", r) for r in rows), "</table>"])

"""One page with a slider over a run's snapshots. MLflow's own shows only small, cropped copies."""

import base64
import html
from collections.abc import Sequence
from pathlib import Path

_PAGE = """<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>Graphs by day</title>
<style>
body {{ font: 15px sans-serif; margin: 1em; color: #1c2430; background: #fff }}
img {{ display: block; max-width: 100% }}
input {{ width: 70%; vertical-align: middle }}
section:not(.shown) {{ display: none }}
</style>
<label>Day <output>0</output> <input type="range" min="0" max="{last}" value="0"></label>
{sections}
<script>
const slider = document.querySelector("input");
function show() {{
  document.querySelector("output").value = slider.value;
  document.querySelectorAll("section").forEach((section, day) =>
    section.classList.toggle("shown", day === slider.valueAsNumber));
}}
slider.addEventListener("input", show);
show();
</script>
"""


def slider_page(days: Sequence[Path]) -> str:
    """`days` are the folders that `write_snapshot` filled, from day 0."""
    return _PAGE.format(last=len(days) - 1, sections="\n".join(map(_section, days)))


def _section(folder: Path) -> str:
    reason = (folder / "words.txt").read_text(encoding="utf-8").partition("\n")[0]
    pictures = (
        base64.b64encode(path.read_bytes()).decode() for path in sorted(folder.glob("*.png"))
    )
    images = "".join(f'<img src="data:image/png;base64,{one}" alt="A graph">' for one in pictures)
    return f"<section><p>{html.escape(reason)}</p>{images}</section>"

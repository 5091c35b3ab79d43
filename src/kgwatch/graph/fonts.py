"""Finding a font on this machine that has the letters of a text, whatever its script."""

import functools
import importlib.util
import logging
from pathlib import Path

from PIL import ImageFont

log = logging.getLogger(__name__)

_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "/System/Library/Fonts", "~/.fonts")
_USUAL = "DejaVuSans.ttf"
_NO_LETTER = "\U0010ffff"


@functools.lru_cache(maxsize=4096)
def font_file(text: str) -> str | None:
    """The usual font if it will do, or else the one that lacks the fewest letters."""
    letters = {letter for letter in text if letter.isprintable() and not letter.isspace()}
    best, fewest = None, len(letters) + 1
    for file in _font_files():
        lacking = sum(not _has(file, letter) for letter in letters)
        if not lacking:
            return file
        if lacking < fewest:
            best, fewest = file, lacking
    if not text.isascii():
        _advise()
    return best


@functools.cache
def _advise() -> None:
    log.warning(
        "  note: no font here has all the letters of a name, so pictures show boxes for them. "
        "On Debian, install fonts-noto-core or fonts-noto-cjk"
    )


@functools.cache
def _font_files() -> list[str]:
    folders = [Path(folder).expanduser() for folder in _FOLDERS]
    if (matplotlib := importlib.util.find_spec("matplotlib")) and matplotlib.origin:
        folders.append(Path(matplotlib.origin).with_name("mpl-data"))
    files = [file for folder in folders for file in folder.rglob("*.[ot]t[fc]")]
    # Of a family's files, the regular one has that word or the shortest name.
    files.sort(key=lambda f: (f.name != _USUAL, len(f.stem.removesuffix("-Regular")), f))
    return [str(file) for file in files if "LastResort" not in file.name]


@functools.cache
def _has(file: str, letter: str) -> bool:
    try:
        font = ImageFont.truetype(file, 12, layout_engine=ImageFont.Layout.BASIC)
        return bytes(font.getmask(letter)) != bytes(font.getmask(_NO_LETTER))
    except OSError:
        return False

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """What release 0.1.0 (commit ffe5f6b) wrote from synthetic video. Never make it anew.

    `bundle` and `paper-bundle` have a tiny random CLIP as their encoder, and their `.csv` files are
    what `kgwatch score yard.mp4` printed. `state` ran `bundle`: it has events with verdicts (listed
    in events.json), an adapted graph (history.txt, explain.txt, and exported in `graphs`) and three
    messages that wait for a webhook.
    """
    shutil.unpack_archive(Path(__file__).with_name("0.1.0.tar.xz"), tmp_path, filter="data")
    return tmp_path

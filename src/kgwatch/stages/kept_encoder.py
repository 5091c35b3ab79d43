"""The workspace's int8 encoder. Calibrating it anew would void every cached embedding."""

import logging
from collections.abc import Sequence
from pathlib import Path

from kgwatch import workspace as at
from kgwatch.data.dataset import Video
from kgwatch.encoders.space import read_space
from kgwatch.errors import KgwatchError
from kgwatch.files import file_hash, write_json
from kgwatch.params import Params

log = logging.getLogger(__name__)

_RECIPE = at.ENCODER / "recipe.json"


def keep_encoder(params: Params, videos: Sequence[Video]) -> None:
    """Build it only for another model, or for the first real video after synthetic video."""
    local = [params.checkpoint] if params.checkpoint else sorted(Path(params.encoder).glob("*"))
    model = [params.encoder, *(file_hash(path) for path in local if path.is_file())]
    real = params.data is not None
    try:
        read_space(at.ENCODER)
        kept = at.read_json(_RECIPE)
        if kept["model"] == model and (kept["calibrated_on_real_video"] or not real):
            return
    except (KgwatchError, FileNotFoundError):
        pass

    from kgwatch.encoders.build import build_encoder

    log.info("  making an int8 encoder of %s, once for this workspace", params.encoder)
    training = [video.path for video in videos if video.split == "train"]
    build_encoder(params.encoder, training, at.ENCODER, params.checkpoint)
    write_json(_RECIPE, {"model": model, "calibrated_on_real_video": real})

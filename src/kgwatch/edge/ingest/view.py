"""What the model and people see of one source: its samples, and their pictures."""

import math

import numpy as np

from kgwatch.edge.ingest.sources import Source
from kgwatch.edge.media import JpegFrame, to_jpeg_frame
from kgwatch.video.blindness import BlindnessCheck
from kgwatch.video.mask import Mask
from kgwatch.video.sampler import Sampler, Sampling

_STILL_PICTURE_S = 2.0


class View:
    """All that depends on a source's masks and zones, or on the encoder."""

    def __init__(self, source: Source, sampling: Sampling) -> None:
        self.sampling = sampling
        self.ignored = Mask(source.masks, source.zones)
        self.hidden = Mask(() if source.show_masked else source.masks)
        self.noise = 0.0
        self.blindness = BlindnessCheck()
        self._shows_more = bool(source.zones or source.show_masked)
        self._picture, self._jpeg = np.zeros(0), JpegFrame(-math.inf, b"")

    def pictures(self, sampler: Sampler) -> tuple[np.ndarray, list[JpegFrame]]:
        """The latest sample's snapshot, and its frames for clips.

        In a still spell one picture serves for a while, unless it shows more than the model sees.
        """
        time_s = sampler.frames[-1].time_s
        is_recent = 0 < time_s - self._jpeg.time_s < _STILL_PICTURE_S
        if is_recent and sampler.is_still and not self._shows_more:
            return self._picture, [self._jpeg._replace(time_s=time_s)]
        jpegs = list(map(to_jpeg_frame, sampler.frames))
        self._picture, self._jpeg = sampler.picture(), jpegs[-1]
        return self._picture, jpegs

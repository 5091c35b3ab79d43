"""A decoded frame, turned into plain pictures only when somebody asks.

High dynamic range is brought back to ordinary RGB by ITU-R BT.2100 and BT.2408. FFmpeg's scaler can
do that too, but spends seconds on its tables for every video.
"""

from dataclasses import dataclass

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange, ColorTrc, Interpolation, VideoReformatter

from kgwatch.video.mask import NO_MASK, Mask

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


class Display:
    """How frames of one stored size are shown: upright, square pixels, full range, one field.

    It keeps a scaler for each picture size, because building one costs more than using it.
    Use it from one thread at a time.
    """

    def __init__(
        self, first: av.VideoFrame, pixel_aspect: float | None, aspect: float | None = None
    ) -> None:
        """`aspect`, the width over the height as shown, overrides the pixels' own shape."""
        self.stored_size = first.width, first.height
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else memoryview(matrix).cast("i")[:5]
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._steps = (-1 if down < 0 else 1), (-1 if across < 0 else 1)
        size = max(1, round(first.width * (pixel_aspect or 1))), first.height
        self.width, self.height = size[::-1] if self._transposed else size
        if aspect:
            self.width = max(1, round(self.height * aspect))
        self._scalers: dict[tuple[int, int, str], VideoReformatter] = {}
        self._field_pickers: dict[tuple[str, int, int], av.filter.Graph] = {}
        self._latest: av.VideoFrame | None = None
        self._pictures: dict[tuple[int, int, bool], np.ndarray] = {}

    def picture(self, frame: av.VideoFrame, width: int, height: int, grey: bool) -> np.ndarray:
        """Read-only. A frame that stands in for others, or is asked for twice, is scaled once."""
        if frame is not self._latest:
            self._latest, self._pictures = frame, {}
        if (key := (width, height, grey)) not in self._pictures:
            self._pictures[key] = self._picture(frame, *key)
            self._pictures[key].flags.writeable = False
        return self._pictures[key]

    def _picture(self, frame: av.VideoFrame, width: int, height: int, grey: bool) -> np.ndarray:
        if self._transposed:
            width, height = height, width
        if frame.interlaced_frame:
            frame = self._top_field(frame)
        if frame.color_trc in HDR_CURVES:
            pixels = to_standard_range(
                self._scale(frame, width, height, "rgb48le"), frame.color_trc
            )
            if grey:
                pixels = np.rint(pixels @ _LUMA).astype(np.uint8)
        else:
            pixels = self._scale(frame, width, height, "gray" if grey else "rgb24")
        if self._transposed:
            pixels = pixels.swapaxes(0, 1)
        # Always a copy: unscaled pixels may be the ones that the decoder still refers to.
        return pixels[:: self._steps[0], :: self._steps[1]].copy()

    def _scale(self, frame: av.VideoFrame, width: int, height: int, layout: str) -> np.ndarray:
        key = width, height, layout
        if key not in self._scalers:
            self._scalers[key] = VideoReformatter()
        scaled = self._scalers[key].reformat(
            frame,
            width,
            height,
            layout,
            interpolation=Interpolation.AREA,
            dst_color_range=ColorRange.JPEG,
            threads=1,
        )
        return scaled.to_ndarray()

    def _top_field(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Half of the lines, all from one moment. The scaler would keep the two fields combed."""
        key = frame.format.name, frame.colorspace, frame.color_range
        if key not in self._field_pickers:
            graph = av.filter.Graph()
            graph.threads = 1
            source = graph.add(
                "buffer",
                f"video_size={frame.width}x{frame.height}:time_base=1/1000:"
                "pix_fmt={}:colorspace={}:range={}".format(*key),
            )
            graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
            self._field_pickers[key] = graph
        self._field_pickers[key].vpush(frame)
        return self._field_pickers[key].vpull()


@dataclass(frozen=True)
class Frame:
    time_s: float
    """Seconds from the start of the video, rising."""
    _decoded: av.VideoFrame
    _display: Display
    mask: Mask = NO_MASK
    """Hidden in every picture of this frame."""

    @property
    def width(self) -> int:
        """As displayed: upright, in square pixels."""
        return self._display.width

    @property
    def height(self) -> int:
        return self._display.height

    def repeats(self, other: Frame) -> bool:
        """Whether one decoded picture stands in for both."""
        return self._decoded is other._decoded and self.mask is other.mask

    def rgb(self, width: int, height: int) -> np.ndarray:
        """(height, width, 3) uint8, full range, area-scaled."""
        return self.mask.apply(self._display.picture(self._decoded, width, height, grey=False))

    def grey(self, width: int, height: int) -> np.ndarray:
        """(height, width) uint8, full range, area-scaled."""
        return self.mask.apply(self._display.picture(self._decoded, width, height, grey=True))


HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_WHITE_NITS = 203
_HLG_PEAK_NITS = 1000
_LUMINANCE = np.array([[0.2627], [0.6780], [0.0593]], np.float32)
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def to_standard_range(pixels: np.ndarray, curve: int) -> np.ndarray:
    """From uint16 RGB in BT.2020 to uint8 RGB in BT.709. What outshines white is clipped."""
    signal = pixels.astype(np.float32) / 65535
    nits = _pq_nits(signal) if curve == ColorTrc.SMPTE2084 else _hlg_nits(signal)
    light = np.clip(nits @ _TO_BT709.T / _WHITE_NITS, 0, 1)
    return np.rint(255 * light ** (1 / 2.4)).astype(np.uint8)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return 10000 * ratio ** (16384 / 2610)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    return _HLG_PEAK_NITS * (scene @ _LUMINANCE) ** 0.2 * scene

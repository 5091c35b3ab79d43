"""High dynamic range brought back to ordinary RGB, by ITU-R BT.2100 and BT.2408.

FFmpeg's scaler can do this too, but spends seconds on its tables for every video.
"""

import numpy as np
from av.video.reformatter import ColorTrc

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

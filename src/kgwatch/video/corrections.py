"""What a user may have to say of a video that does not say it itself: its rate and its shape."""

import re

ASSUMED_FPS = 25
MIN_FPS, MAX_FPS = 0.01, 240
_WIDEST = 10
_RATIO = re.compile(r"\s*([0-9]*\.?[0-9]+)\s*(?:[:/]\s*([0-9]*\.?[0-9]+)\s*)?")


def parse_fps(text: str) -> float:
    if not MIN_FPS <= (fps := _ratio(text)) <= MAX_FPS:
        raise ValueError(f"must be frames a second from {MIN_FPS} to {MAX_FPS}, such as 12.5")
    return fps


def parse_aspect(text: str) -> float:
    if not 1 / _WIDEST <= (aspect := _ratio(text)) <= _WIDEST:
        raise ValueError(f"must be WIDTH:HEIGHT, such as 16:9, and from 1:{_WIDEST} to {_WIDEST}:1")
    return aspect


def _ratio(text: str) -> float:
    """0 for what is neither a number nor one number over another."""
    found = _RATIO.fullmatch(text[:100])
    divisor = float(found[2] or 1) if found else 0
    return float(found[1]) / divisor if found and divisor else 0

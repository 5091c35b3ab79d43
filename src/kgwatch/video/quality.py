"""What a video must offer for its scores to mean much."""

USABLE_FPS = 2
"""A sample is taken twice a second, and motion needs a frame before each."""
USABLE_SIDE = 120


def shortcoming(fps: float, width: int, height: int) -> str | None:
    if fps < 0.9 * USABLE_FPS:
        return f"it has under {USABLE_FPS} frames a second, too few to see motion"
    if min(width, height) < USABLE_SIDE:
        return f"its picture is {width}x{height}: under {USABLE_SIDE} pixels is too small to judge"
    return None

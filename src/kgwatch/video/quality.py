"""What a video must offer for its scores to mean much."""

USABLE_FPS = 2
"""A sample is taken twice a second, and motion needs a frame before each."""
USABLE_SIDE = 120
USABLE_NOISE = 5.0
"""Grey levels of change between frames. To remove more than this blurs what the encoder needs."""


def shortcoming(fps: float, width: int, height: int, noise: float) -> str | None:
    if fps < 0.9 * USABLE_FPS:
        return f"it has under {USABLE_FPS} frames a second, too few to see motion"
    if min(width, height) < USABLE_SIDE:
        return f"its picture is {width}x{height}: under {USABLE_SIDE} pixels is too small to judge"
    if noise > USABLE_NOISE:
        return "its picture is so noisy or unsteady that it will miss events, and raise false ones"
    return None

"""What skipping is measured against."""

from kgwatch.video.sampler import Sampling


def without_skipping(sampling: Sampling) -> Sampling:
    """Both images at every sample."""
    always = {"crop_ticks": (0, 0), "full_frame_ticks": (0, 0), "changed_cells": 0}
    return sampling.model_copy(update=always)

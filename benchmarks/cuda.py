"""cctv's training videos, encoded on a CUDA GPU and as int8, and the model that each gives.

python -m benchmarks.cuda WORKSPACE DATA
"""

import os
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from benchmarks.detection import tell, tell_aucs
from benchmarks.footage import Footage
from benchmarks.timing import report
from kgwatch.data.dataset import Example, Video
from kgwatch.evaluation.report import score_examples
from kgwatch.pipeline import paths
from kgwatch.pipeline.footage import embed_videos


def encoded_as(split: str, videos: Sequence[Video]) -> tuple[list[Example], float]:
    """With nothing cached, and the seconds that it took. The split decides the encoder."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ[paths.CACHE_VARIABLE] = cache
        videos = [replace(video, split=split) for video in videos]
        embed_videos(videos[:1], paths.ENCODER)  # loads the encoder
        started = time.perf_counter()
        examples = embed_videos(videos, paths.ENCODER)
        seconds = time.perf_counter() - started
    return [Example(replace(e.video, split="train"), e.sequence) for e in examples], seconds


def main(footage: Footage) -> None:
    cctv = footage.setup("cctv")
    videos = [example.video for example in cctv.examples if example.video.split == "train"]
    others = [example for example in cctv.examples if example.video.split != "train"]
    tested = [example for example in others if example.video.split == "test"]
    (on_gpu, gpu_s), (as_int8, int8_s) = encoded_as("train", videos), encoded_as("val", videos)
    report(f"int8 / {torch.cuda.get_device_name()}", [(int8_s, gpu_s)], "s wall")
    print(f"GPU memory: {torch.cuda.max_memory_allocated() / 1e6:.0f} MB")
    difference = np.concatenate(
        [a.sequence.features - b.sequence.features for a, b in zip(on_gpu, as_int8, strict=True)]
    )
    for name, part in zip(("crop", "frame", "motion"), cctv.spec.split(difference), strict=True):
        median, top = np.quantile(np.linalg.norm(part, axis=1), [0.5, 0.99])
        print(f"{name}: moved by {median:.3f}, and one in a hundred by {top:.3f}")
    for name, examples in (("GPU", on_gpu), ("int8", as_int8)):
        bundle = cctv.deploy_on([*examples, *others], cctv.graphs).bundle
        tell_aucs(f"trained on {name}", bundle, tested)
        tell(f"trained on {name}", tested, score_examples(bundle, tested).events())


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA GPU")
    main(Footage(Path(sys.argv[1]), Path(sys.argv[2])))

"""Pretrained image and text towers in torch: any CLIP, X-CLIP or SigLIP, or ImageBind."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from kgwatch.errors import KgwatchError
from kgwatch.telemetry import switch_off_telemetry

IMAGEBIND = "imagebind"
_FAMILIES = ("clip", "xclip", "siglip")
_REVISIONS = {
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "microsoft/xclip-base-patch32": "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
}
"""The shipped phrase vectors and the published figures belong to these commits on the hub."""


@dataclass(frozen=True)
class Towers:
    model: Any
    """A transformers `CLIPModel`, `XCLIPModel` or `SiglipModel`, frozen."""
    tokenizer: Any
    mean: Sequence[float]
    std: Sequence[float]

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        """Always padded to the full context: SigLIP reads its last position, padding or not."""
        length = self.model.config.text_config.max_position_embeddings
        lowered = [text.lower() for text in texts]
        return self.tokenizer(
            lowered, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
        ).input_ids

    def embed_tokens(self, token_ids: Tensor) -> Tensor:
        """(texts, context) token ids to (texts, width) unit vectors."""
        pooled = self.model.get_text_features(input_ids=token_ids).pooler_output
        return nn.functional.normalize(pooled, dim=-1)


def load_towers(name: str, checkpoint: Path | None = None) -> Towers:
    """Load a Hugging Face model or folder, or `imagebind` from Meta's checkpoint."""
    switch_off_telemetry()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    towers = _load_imagebind(checkpoint) if name == IMAGEBIND else _load_pretrained(name)
    towers.model.eval().requires_grad_(False)
    return towers


def _load_imagebind(checkpoint: Path | None) -> Towers:
    from kgwatch.training.encoders import imagebind

    if checkpoint is None:
        raise KgwatchError("the encoder imagebind needs `checkpoint`: the path of Meta's weights")
    model, tokenizer = imagebind.load_imagebind(checkpoint), imagebind.load_tokenizer(checkpoint)
    return Towers(model, tokenizer, imagebind.IMAGE_MEAN, imagebind.IMAGE_STD)


def _load_pretrained(name: str) -> Towers:
    """The hub is asked only for a model that is not cached yet."""
    with contextlib.suppress(Exception):
        return _read_pretrained(name, local_files_only=True)
    try:
        return _read_pretrained(name, local_files_only=False)
    except (OSError, ValueError, KeyError) as error:
        cause = str(error).strip().splitlines()[0]
        raise KgwatchError(f"the encoder {name!r} cannot be loaded: {cause}") from error


def _read_pretrained(name: str, **where: Any) -> Towers:
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.image_processing_base import ImageProcessingMixin

    where["revision"] = _REVISIONS.get(name)
    family = AutoConfig.from_pretrained(name, **where).model_type
    if family not in _FAMILIES:
        raise KgwatchError(
            f"the encoder {name!r} is a {family} model, not a CLIP, X-CLIP or SigLIP"
        )
    model, report = AutoModel.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **where
    )
    if report["missing_keys"]:
        raise KgwatchError(f"the encoder {name!r} lacks the weights {min(report['missing_keys'])}")
    tokenizer = AutoTokenizer.from_pretrained(name, **where)
    # The image processor's class needs torchvision, and only these two values matter.
    preprocessing, _ = ImageProcessingMixin.get_image_processor_dict(name, **where)
    return Towers(model, tokenizer, preprocessing["image_mean"], preprocessing["image_std"])

"""Meta's ImageBind as a `transformers.CLIPModel`: its vision and text towers are a CLIP.

The weights are for non-commercial use and do not ship with kgwatch.
"""

import gzip
import math
import pickle
import zlib
from pathlib import Path

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import CLIPConfig, CLIPModel, CLIPTokenizer

from kgwatch.errors import KgwatchError

IMAGE_MEAN = (0.48145466, 0.4578275, 0.40821073)
IMAGE_STD = (0.26862954, 0.26130258, 0.27577711)
VOCABULARY_FILE = "bpe_simple_vocab_16e6.txt.gz"
_HEADS = 16  # In both towers of ImageBind-huge. No tensor's shape tells it.

type Weights = dict[str, torch.Tensor]

_VISION, _TEXT = "modality_preprocessors.vision.", "modality_preprocessors.text."
_TOKENS = _TEXT + "token_embedding.weight"
_BLOCK_MODULES = {
    "layer_norm1": "norm_1",
    "self_attn.out_proj": "attn.out_proj",
    "layer_norm2": "norm_2",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}
_NORMS = {
    "vision_model.pre_layrnorm": "modality_trunks.vision.pre_transformer_layer.0",
    "vision_model.post_layernorm": "modality_heads.vision.0",
    "text_model.final_layer_norm": "modality_heads.text.proj.0",
}


def load_imagebind(checkpoint: Path) -> CLIPModel:
    """The two towers, in float32 and in evaluation mode, with sizes read from the checkpoint."""
    meta = _read(checkpoint)
    try:
        weights = _clip_weights(meta)
        return CLIPModel.from_pretrained(
            None, config=_config(weights), state_dict=weights, dtype=torch.float32
        )
    except KeyError as error:
        raise KgwatchError(f"the ImageBind checkpoint {checkpoint} lacks {error}") from error


def load_tokenizer(checkpoint: Path) -> CLIPTokenizer:
    """CLIP's tokenizer, from Meta's vocabulary file beside the checkpoint."""
    meta = _read(checkpoint)
    path = checkpoint.with_name(VOCABULARY_FILE)
    try:
        lines = gzip.decompress(path.read_bytes()).decode().split("\n")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise KgwatchError(
            f"ImageBind needs {VOCABULARY_FILE} beside its checkpoint; copy it from imagebind/bpe/ "
            f"in Meta's repository ({error})"
        ) from error
    # The vocabulary is the bytes, the bytes that end a word, the merges, and two markers.
    letters = sorted(ByteLevel.alphabet())
    size = len(meta[_TOKENS])
    merges = [tuple(line.split()) for line in lines[1 : size - 2 * len(letters) - 1]]
    tokens = [*letters, *(letter + "</w>" for letter in letters), *map("".join, merges)]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    if len(tokens) != size or any(len(merge) != 2 for merge in merges):
        raise KgwatchError(f"{path} does not hold the {size:,} tokens of {checkpoint.name}")
    return CLIPTokenizer(
        vocab={token: index for index, token in enumerate(tokens)},
        merges=merges,  # type: ignore[arg-type]  # Its BPE model takes only pairs.
        model_max_length=meta[_TEXT + "pos_embed"].shape[1],
    )


def _read(checkpoint: Path) -> Weights:
    """Map the file into memory: the other four modalities are never read, and no code is run."""
    try:
        meta = torch.load(checkpoint, map_location="cpu", weights_only=True, mmap=True)
    except OSError as error:
        raise KgwatchError(f"cannot read the ImageBind checkpoint {checkpoint}: {error}") from error
    except (RuntimeError, pickle.UnpicklingError) as error:
        raise KgwatchError(f"{checkpoint} is damaged, or holds more than weights") from error
    if not isinstance(meta, dict) or not {_TOKENS, _TEXT + "pos_embed"} <= meta.keys():
        raise KgwatchError(f"{checkpoint} is not an ImageBind checkpoint like imagebind_huge.pth")
    return meta


def _clip_weights(meta: Weights) -> Weights:
    vision, text = "vision_model.embeddings.", "text_model.embeddings."
    positions = meta[_VISION + "pos_embedding_helper.pos_embed"]
    weights = {
        vision + "class_embedding": meta[_VISION + "cls_token"].flatten(),
        vision + "position_embedding.weight": positions[0],
        # Meta feeds a still as two equal frames to a 3D convolution: sum its kernel over time.
        vision + "patch_embedding.weight": meta[_VISION + "rgbt_stem.proj.1.weight"].sum(dim=2),
        text + "token_embedding.weight": meta[_TOKENS],
        text + "position_embedding.weight": meta[_TEXT + "pos_embed"][0],
        "visual_projection.weight": meta["modality_heads.vision.2.weight"],
        "text_projection.weight": meta["modality_heads.text.proj.1.weight"],
        "logit_scale": meta["modality_postprocessors.text.1.log_logit_scale"],
    }
    for kind in ("weight", "bias"):
        weights |= {f"{ours}.{kind}": meta[f"{theirs}.{kind}"] for ours, theirs in _NORMS.items()}
        for tower in ("vision", "text"):
            for index in range(_count_layers(meta, f"modality_trunks.{tower}.blocks.")):
                block = f"modality_trunks.{tower}.blocks.{index}"
                layer = f"{tower}_model.encoder.layers.{index}"
                for ours, theirs in _BLOCK_MODULES.items():
                    weights[f"{layer}.{ours}.{kind}"] = meta[f"{block}.{theirs}.{kind}"]
                packed = meta[f"{block}.attn.in_proj_{kind}"]
                for letter, part in zip("qkv", packed.chunk(3), strict=True):
                    weights[f"{layer}.self_attn.{letter}_proj.{kind}"] = part
    return weights


def _count_layers(weights: Weights, prefix: str) -> int:
    numbers = (key.removeprefix(prefix).split(".")[0] for key in weights if key.startswith(prefix))
    return 1 + max(map(int, numbers), default=0)


def _config(weights: Weights) -> CLIPConfig:
    projection = len(weights["text_projection.weight"])

    def tower(name: str) -> dict[str, object]:
        layers = f"{name}_model.encoder.layers."
        intermediate, hidden = weights[layers + "0.mlp.fc1.weight"].shape
        return {
            "hidden_size": hidden,
            "intermediate_size": intermediate,
            "num_hidden_layers": _count_layers(weights, layers),
            "num_attention_heads": _HEADS,
            "hidden_act": "gelu",
            "layer_norm_eps": 1e-6,
            "projection_dim": projection,
        }

    patch = weights["vision_model.embeddings.patch_embedding.weight"].shape[-1]
    patches = len(weights["vision_model.embeddings.position_embedding.weight"]) - 1
    tokens = len(weights["text_model.embeddings.token_embedding.weight"])
    text = {
        "vocab_size": tokens,
        "max_position_embeddings": len(weights["text_model.embeddings.position_embedding.weight"]),
        "bos_token_id": tokens - 2,
        "eos_token_id": tokens - 1,
        "pad_token_id": tokens - 1,
    }
    vision = {"patch_size": patch, "image_size": patch * math.isqrt(patches)}
    return CLIPConfig(
        text_config=tower("text") | text,
        vision_config=tower("vision") | vision,
        projection_dim=projection,
    )

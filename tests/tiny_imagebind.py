"""A small random checkpoint with ImageBind's keys, and a vocabulary to match."""

import gzip

import torch

from kgwatch.training.encoders.imagebind import VOCABULARY_FILE

MERGES = ["i n", "in g</w>", "r e</w>", "f i", "fi re</w>"]
TOKENS = 2 * 256 + len(MERGES) + 2
VISION, TEXT, JOINT, LAYERS = 64, 32, 24, 2


def write_tiny_imagebind(folder, image_size=224):
    """Write both files into `folder` and return the checkpoint's path."""
    vision, text = "modality_preprocessors.vision.", "modality_preprocessors.text."
    shapes = {
        vision + "cls_token": (1, 1, VISION),
        vision + "pos_embedding_helper.pos_embed": (1, (image_size // 14) ** 2 + 1, VISION),
        vision + "rgbt_stem.proj.1.weight": (VISION, 3, 2, 14, 14),
        text + "token_embedding.weight": (TOKENS, TEXT),
        text + "pos_embed": (1, 77, TEXT),
        "modality_heads.vision.2.weight": (JOINT, VISION),
        "modality_heads.text.proj.1.weight": (JOINT, TEXT),
        "modality_postprocessors.text.1.log_logit_scale": (),
        "modality_heads.audio.2.weight": (JOINT, 8),
    }
    modules = {
        "modality_trunks.vision.pre_transformer_layer.0.": (VISION,),
        "modality_heads.vision.0.": (VISION,),
        "modality_heads.text.proj.0.": (TEXT,),
    }
    for tower, width in (("vision", VISION), ("text", TEXT)):
        for index in range(LAYERS):
            block = f"modality_trunks.{tower}.blocks.{index}."
            modules |= {
                block + "norm_1.": (width,),
                block + "attn.in_proj_": (3 * width, width),
                block + "attn.out_proj.": (width, width),
                block + "norm_2.": (width,),
                block + "mlp.fc1.": (4 * width, width),
                block + "mlp.fc2.": (width, 4 * width),
            }
    for prefix, shape in modules.items():
        shapes |= {prefix + "weight": shape, prefix + "bias": shape[:1]}

    generator = torch.Generator().manual_seed(0)
    weights = {key: 0.1 * torch.randn(shape, generator=generator) for key, shape in shapes.items()}
    for prefix, shape in modules.items():
        if len(shape) == 1:  # A layer norm's gain.
            weights[prefix + "weight"] += 1

    folder.mkdir(parents=True, exist_ok=True)
    # Like Meta's file, it has a header and more merges than the model uses.
    lines = ["#version: 0.2", *MERGES, "u n", ""]
    (folder / VOCABULARY_FILE).write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    torch.save(weights, folder / "imagebind_tiny.pth")
    return folder / "imagebind_tiny.pth"

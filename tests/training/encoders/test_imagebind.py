import gzip
from pathlib import Path

import pytest
import torch
from torch.nn import functional

from kgwatch.errors import KgwatchError
from kgwatch.training.encoders.imagebind import VOCABULARY_FILE, load_imagebind, load_tokenizer
from tests.tiny_imagebind import LAYERS, TOKENS, write_tiny_imagebind


@pytest.fixture
def checkpoint(tmp_path):
    return write_tiny_imagebind(tmp_path, image_size=42)


class Reference:
    """ImageBind's forward pass in plain torch, on the checkpoint's own keys."""

    def __init__(self, checkpoint):
        self.weights = torch.load(checkpoint)

    def under(self, prefix):
        return {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}

    def norm(self, x, prefix):
        return functional.layer_norm(x, x.shape[-1:], eps=1e-6, **self.under(prefix))

    def trunk(self, x, tower, mask=None):
        for index in range(LAYERS):
            block = f"modality_trunks.{tower}.blocks.{index}."
            attention = torch.nn.MultiheadAttention(x.shape[-1], 16, batch_first=True)
            attention.load_state_dict(self.under(block + "attn."))
            normed = self.norm(x, block + "norm_1.")
            x = x + attention(normed, normed, normed, attn_mask=mask)[0]
            wide = functional.linear(
                self.norm(x, block + "norm_2."), **self.under(block + "mlp.fc1.")
            )
            x = x + functional.linear(functional.gelu(wide), **self.under(block + "mlp.fc2."))
        return x

    def images(self, pixels):
        stem = self.under("modality_preprocessors.vision.")
        clip = torch.stack([pixels, pixels], dim=2)
        patches = functional.conv3d(clip, stem["rgbt_stem.proj.1.weight"], stride=(2, 14, 14))
        x = torch.cat([stem["cls_token"].expand(len(clip), 1, -1), patches.flatten(2).mT], dim=1)
        x = x + stem["pos_embedding_helper.pos_embed"]
        x = self.trunk(self.norm(x, "modality_trunks.vision.pre_transformer_layer.0."), "vision")
        pooled = self.norm(x[:, 0], "modality_heads.vision.0.")
        return functional.normalize(pooled @ self.weights["modality_heads.vision.2.weight"].T)

    def texts(self, ids):
        stem = self.under("modality_preprocessors.text.")
        x = stem["token_embedding.weight"][ids] + stem["pos_embed"]
        x = self.trunk(x, "text", torch.ones(77, 77, dtype=torch.bool).triu(1))
        pooled = self.norm(x[range(len(ids)), ids.argmax(dim=1)], "modality_heads.text.proj.0.")
        return functional.normalize(pooled @ self.weights["modality_heads.text.proj.1.weight"].T)


@torch.no_grad()
def test_both_towers_match_imagebinds_forward_pass(checkpoint):
    pixels = torch.randn(3, 3, 42, 42, generator=torch.Generator().manual_seed(1))
    phrases = ["fire", "a man running", "far too long " * 40]
    text = load_tokenizer(checkpoint)(
        phrases, padding="max_length", truncation=True, return_tensors="pt"
    )
    output = load_imagebind(checkpoint)(input_ids=text.input_ids, pixel_values=pixels)

    reference = Reference(checkpoint)
    padded_with_zeros = text.input_ids * text.attention_mask
    torch.testing.assert_close(output.image_embeds, reference.images(pixels))
    torch.testing.assert_close(output.text_embeds, reference.texts(padded_with_zeros))


def test_token_ids_follow_clips_order(checkpoint):
    start, end, word_a, fire = TOKENS - 2, TOKENS - 1, 320, 512 + 4
    assert load_tokenizer(checkpoint)(" A  FIRE").input_ids == [start, word_a, fire, end]


def test_a_missing_weight_is_named(checkpoint):
    weights = torch.load(checkpoint)
    del weights["modality_trunks.text.blocks.1.mlp.fc2.bias"]
    torch.save(weights, checkpoint)
    with pytest.raises(KgwatchError, match=r"lacks .*text.blocks.1.mlp.fc2.bias"):
        load_imagebind(checkpoint)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (Path.unlink, "cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:200_000]), "damaged"),
        (lambda path: path.write_text("<html>Not found</html>"), "damaged"),
        (lambda path: torch.save({"path": Path()}, path), "more than weights"),
        (lambda path: torch.save({"fc.weight": torch.ones(1)}, path), "not an ImageBind"),
    ],
)
def test_other_files_are_refused(checkpoint, spoil, message):
    spoil(checkpoint)
    with pytest.raises(KgwatchError, match=message):
        load_imagebind(checkpoint)


def test_a_missing_or_short_vocabulary_is_refused(checkpoint):
    vocabulary = checkpoint.with_name(VOCABULARY_FILE)
    vocabulary.write_bytes(gzip.compress(b"#version: 0.2\ni n\n"))
    with pytest.raises(KgwatchError, match="does not hold the 519 tokens"):
        load_tokenizer(checkpoint)
    vocabulary.unlink()
    with pytest.raises(KgwatchError, match="beside its checkpoint"):
        load_tokenizer(checkpoint)

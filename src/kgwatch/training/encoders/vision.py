"""The image tower of a CLIP, X-CLIP or SigLIP, in steps that every CPU computes alike."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgwatch.training.encoders.int8 import EXACT, exact_sum, linear_of, peak_of
from kgwatch.training.encoders.towers import Towers

_GREY = 128


class ImageTower(nn.Module):
    """(images, side, side, 3) uint8 RGB to (images, width) vectors, preprocessing included."""

    def __init__(self, towers: Towers) -> None:
        super().__init__()
        vision, family = towers.model.vision_model, towers.model.config.model_type
        layers, has_head = vision.encoder.layers, family == "siglip"
        self.side: int = vision.config.image_size
        self.patches = _Patches(vision, towers)
        self.layers = nn.Sequential()
        for depth, layer in enumerate(layers):
            # The messages of the first half take 7 MB, and leave an embedding all but unchanged.
            has_message = family == "xclip" and depth >= len(layers) // 2
            # Without a head, only the class token of the last layer is ever read.
            is_last = not has_head and layer is layers[-1]
            self.layers.append(_Layer(layer, has_message, is_last))
        self.norm, self.head = vision.post_layernorm, vision.head if has_head else None
        self.projection = getattr(towers.model, "visual_projection", nn.Identity())

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.norm(self.layers(self.patches(images)))
        return self.head(tokens) if self.head else self.projection(tokens[:, 0])


class _Layer(nn.Module):
    def __init__(self, layer: Any, has_message: bool, is_last: bool) -> None:
        super().__init__()
        attention = layer.self_attn
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.attention_norm, self.mlp_norm = _Norm(layer.layer_norm1), _Norm(layer.layer_norm2)
        self.query_key_value = linear_of(
            torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        )
        self.mix, self.expand, self.contract = attention.out_proj, layer.mlp.fc1, layer.mlp.fc2
        # The kernels for the exact GELU differ between CPUs.
        is_gelu = layer.mlp.config.hidden_act == "gelu"
        self.activation = nn.GELU("tanh") if is_gelu else layer.mlp.activation_fn
        self.message = _Message(layer) if has_message else None
        self._heads, self._scale, self._is_last = attention.num_heads, attention.scale, is_last

    def forward(self, tokens: Tensor) -> Tensor:
        heard = torch.cat([tokens, self.message(tokens[:, :1])], 1) if self.message else tokens
        parts = self.query_key_value(self.attention_norm(heard)).chunk(3, -1)
        query, key, value = (part.unflatten(2, (self._heads, -1)).transpose(1, 2) for part in parts)
        tokens = tokens[:, :1] if self._is_last else tokens
        logits = query[:, :, : int(tokens.shape[1])] @ key.transpose(2, 3)
        weights = ((logits - logits.amax(-1, keepdim=True)) * self._scale).exp()
        mixed = weights @ value * exact_sum(weights, 1.0).reciprocal()
        tokens = tokens + self.mix(mixed.transpose(1, 2).flatten(2))
        return tokens + self.contract(self.activation(self.expand(self.mlp_norm(tokens))))


class _Patches(nn.Module):
    """From pixels to the first layer's tokens. The weights are whole numbers, for exact sums."""

    def __init__(self, vision: Any, towers: Towers) -> None:
        super().__init__()
        embeddings, convolution = vision.embeddings, vision.embeddings.patch_embedding
        self._size = convolution.kernel_size[0]
        self._across = vision.config.image_size // self._size
        mean, spread = (255 * torch.tensor(own).double() for own in (towers.mean, towers.std))
        weight = convolution.weight.permute(0, 2, 3, 1) / spread
        bias = (weight * (_GREY - mean)).flatten(1).sum(1)
        bias = bias if convolution.bias is None else bias + convolution.bias
        # A power of two, by which OpenVINO may scale the weights without rounding them.
        step = 2 ** (weight.flatten(1).abs().sum(1) * 1.02 * _GREY / EXACT + 1e-30).log2().ceil()
        self.levels = _fixed((weight.flatten(1) / step[:, None]).round().float())
        self.step, self.bias = _fixed(step.float()), _fixed(bias.float())
        self.class_token = getattr(embeddings, "class_embedding", None)
        self.positions = embeddings.position_embedding.weight
        norm = getattr(vision, "pre_layrnorm", None) or getattr(vision, "pre_layernorm", None)
        self.norm = _Norm(norm) if norm else nn.Identity()

    def forward(self, images: Tensor) -> Tensor:
        across, size = self._across, self._size
        images = images[:, : across * size, : across * size]
        patches = images.reshape(-1, across, size, across, size, 3).transpose(2, 3)
        pixels = patches.reshape(-1, across**2, 3 * size**2).to(self.step.dtype) - _GREY
        tokens = functional.linear(pixels, self.levels) * self.step + self.bias
        if self.class_token is not None:
            tokens = torch.cat([self.class_token.expand(tokens.shape[0], 1, -1), tokens], 1)
        return self.norm(tokens + self.positions)


class _Message(nn.Module):
    """In each layer of X-CLIP, the frames of a video send one another a token.

    A picture on its own hears only itself. Attention is then its value and output projections,
    which fold into one.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.send, self.norm = layer.message_fc, _Norm(layer.message_ln)
        value, output = layer.message_attn.v_proj, layer.message_attn.out_proj
        weight = output.weight.double()
        bias = weight @ value.bias.double() + output.bias
        self.hear = linear_of((weight @ value.weight.double()).float(), bias.float())

    def forward(self, class_token: Tensor) -> Tensor:
        message = self.send(class_token)
        return message + self.hear(self.norm(message))


class _Norm(nn.Module):
    def __init__(self, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.weight, self.bias, self._epsilon = norm.weight, norm.bias, norm.eps
        self._share = 1 / len(norm.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        peak = peak_of(tokens)
        mean = exact_sum(tokens, peak) * self._share
        variance = (exact_sum(tokens * tokens, peak * peak) * self._share - mean * mean).relu()
        return (tokens - mean) * (variance + self._epsilon).rsqrt() * self.weight + self.bias


def _fixed(values: Tensor) -> nn.Parameter:
    return nn.Parameter(values, requires_grad=False)

"""X-CLIP's image tower on single pictures.

X-CLIP is a CLIP that was trained further on videos of human actions. In each of its layers, the
frames of a video also send one another a message token. A picture on its own hears only itself.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class SingleFrameTower(nn.Module):
    """(images, 3, side, side) normalised pixels to (images, width), before the projection."""

    def __init__(self, vision: Any) -> None:
        super().__init__()
        self.embeddings = vision.embeddings
        self.norm_in, self.norm_out = vision.pre_layernorm, vision.post_layernorm
        layers = vision.encoder.layers
        # The messages of the first half take 7 MB, and leave an embedding all but unchanged.
        self.layers = nn.ModuleList(
            _Layer(layer, has_message=depth >= len(layers) // 2, is_last=layer is layers[-1])
            for depth, layer in enumerate(layers)
        )

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.norm_in(self.embeddings(pixels))
        for layer in self.layers:
            tokens = layer(tokens)
        return self.norm_out(tokens[:, 0])


class _Layer(nn.Module):
    def __init__(self, layer: Any, has_message: bool, is_last: bool) -> None:
        super().__init__()
        self.attention, self.mlp = layer.self_attn, layer.mlp
        self.attention_norm, self.mlp_norm = layer.layer_norm1, layer.layer_norm2
        self.message = _Message(layer) if has_message else None
        self._is_last = is_last

    def forward(self, tokens: Tensor) -> Tensor:
        heard = torch.cat([tokens, self.message(tokens[:, :1])], 1) if self.message else tokens
        heard, attention = self.attention_norm(heard), self.attention
        # Only the class token of the last layer is ever read.
        tokens = tokens[:, :1] if self._is_last else tokens
        parts = (
            attention.q_proj(heard[:, : tokens.shape[1]]),
            attention.k_proj(heard),
            attention.v_proj(heard),
        )
        heads = (part.unflatten(2, (attention.num_heads, -1)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)
        tokens = tokens + attention.out_proj(mixed)
        return tokens + self.mlp(self.mlp_norm(tokens))


class _Message(nn.Module):
    """Attention over one frame is its value and output projections, which fold into one."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.send, self.norm = layer.message_fc, layer.message_ln
        value, output = layer.message_attn.v_proj, layer.message_attn.out_proj
        self.weight = nn.Parameter(output.weight @ value.weight, requires_grad=False)
        self.bias = nn.Parameter(output(value.bias), requires_grad=False)

    def forward(self, class_token: Tensor) -> Tensor:
        message = self.send(class_token)
        return message + functional.linear(self.norm(message), self.weight, self.bias)

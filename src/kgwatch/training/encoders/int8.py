"""int8 arithmetic that gives the same bits on CPUs with and without VNNI.

Close is not enough. One bit of difference rounds some activation the other way, and that grows from
layer to layer until it shows in the score. Sums are therefore exact, but for short matrix products,
which every kernel adds up in the same order.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

EXACT = 2**24
"""float32 holds every whole number up to this."""
_ROTATED_CHANNELS = 16
_TOP, _MOST_WEIGHT = 255, 127
_ZERO_OF_SPARSE, _ZERO_OF_DENSE = 32, 128
"""The level that stands for zero. What leaves a GELU is seldom far below it."""


def exact_sum(values: Tensor, peak: Tensor | float) -> Tensor:
    """Over the last axis, of values no larger than `peak`.

    The order of a sum depends on the CPU's vector unit and cache. So the values are first rounded
    to whole steps, so few that float32 adds them without error.
    """
    steps = EXACT / 2 ** math.ceil(math.log2(int(values.shape[-1])))
    return (values * (steps / peak)).round().sum(-1, keepdim=True) * (peak * (1 / steps))


def peak_of(values: Tensor) -> Tensor:
    return values.abs().amax(-1, keepdim=True) + 1e-9


class Int8Linear(nn.Module):
    """Each token is quantised to its own range, so no footage is needed to calibrate one.

    A few large channels would leave the others no precision. Channels are therefore evened out as
    in SmoothQuant, and dense ones are then mixed by a Hadamard matrix as in QuaRot. The weights
    undo both. The same channels are large whatever the picture, so `inputs` may come from drawings.
    """

    def __init__(self, linear: nn.Linear, inputs: Tensor, is_sparse: bool) -> None:
        super().__init__()
        inputs, weight = inputs.flatten(0, -2), linear.weight.data
        if is_sparse:
            peaks = inputs.abs().amax(0)
            centre, sizes = 0 * peaks, (peaks / (peaks.quantile(0.9) + 1e-9)).clamp(min=1)
        else:
            centre, spreads = inputs.mean(0), inputs.std(0) + inputs.std() / 20
            sizes = spreads / (weight.norm(dim=0) + 1e-4) + 1e-9
        self._zero = _ZERO_OF_SPARSE if is_sparse else _ZERO_OF_DENSE
        self._rotation = None if is_sparse else _hadamard(math.gcd(len(centre), _ROTATED_CHANNELS))
        self._centre, self._gain = centre.float(), sizes.rsqrt().float()
        self._bias = (linear.bias + weight @ centre).float()
        weight = self._rotated(weight * sizes.sqrt())
        # Without VNNI, neighbouring products are added in 16 bits, which must not overflow.
        pairs = weight[:, ::2] + weight[:, 1::2]
        step = torch.cat([weight, pairs], 1).abs().amax(1, keepdim=True) / _MOST_WEIGHT + 1e-30
        levels = (weight / step).round()
        self._levels = levels.to(torch.int8)[..., None, None]
        self._step = step.float()[..., None, None]
        self._offset = (self._zero * levels.sum(1) * step[:, 0]).float()

    def forward(self, tokens: Tensor) -> Tensor:
        if self._rotation is None:
            tokens = tokens * self._gain
        else:
            tokens = self._rotated((tokens - self._centre) * self._gain)
        above = tokens.amax(-1, keepdim=True) * (1 / (_TOP - self._zero))
        step = torch.maximum(above, tokens.amin(-1, keepdim=True) * (-1 / self._zero)) + 1e-9
        levels = tokens * step.reciprocal() + self._zero
        levels = torch.fake_quantize_per_tensor_affine(levels, 1.0, 0, 0, _TOP)
        # As a convolution, since OpenVINO's int8 matrix product is slow without VNNI.
        picture = levels[:, None].permute(0, 3, 1, 2)
        products = functional.conv2d(picture, self._levels.float() * self._step)
        return (products.permute(0, 2, 3, 1)[:, 0] - self._offset) * step + self._bias

    def in_float(self) -> nn.Linear:
        """The same rounded weights, for activations that are not rounded."""
        weight = self._rotated((self._levels * self._step).flatten(1)) * self._gain
        return linear_of(weight, self._bias - weight @ self._centre)

    def _rotated(self, rows: Tensor) -> Tensor:
        if self._rotation is None:
            return rows
        blocks = rows.reshape(-1, len(self._rotation))
        return functional.linear(blocks, self._rotation.to(rows.dtype)).reshape(rows.shape)


def linear_of(weight: Tensor, bias: Tensor) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], len(weight), device="meta")
    linear.weight, linear.bias = nn.Parameter(weight), nn.Parameter(bias)
    return linear.requires_grad_(False)


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, torch.tensor([[1, 1], [1, -1]]))
    return matrix / math.sqrt(size)

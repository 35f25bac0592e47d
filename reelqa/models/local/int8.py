"""An encoder's layers in 8 bits, on the oneDNN kernels that ship in torch for x86 CPUs.

Activation outliers break plain 8-bit quantisation. Here inputs and weights are turned by the same orthogonal
matrix, which leaves their product alone but spreads an outlier over its block, and each token gets its own
scale. That needs no calibration data.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import GELUTanh

_BLOCK = 64
# AVX2 adds pairs of 8-bit products in 16 bits, so one side has to stay within 7 bits.
_WEIGHT_LEVELS = 63


@cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < _BLOCK:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
    signs = torch.randint(2, (_BLOCK, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return signs * matrix / float(_BLOCK**0.5)


def _rotate(rows: Tensor) -> Tensor:
    return (rows.reshape(-1, _BLOCK) @ _hadamard()).view(rows.shape)


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-12)


class Int8Product:
    """Linear layers that read the same input, as one product with their outputs side by side."""

    def __init__(self, *layers: Any) -> None:
        weight = _rotate(torch.cat([layer.weight for layer in layers]))
        steps = _peaks(weight) / _WEIGHT_LEVELS
        self._packed = torch.ops.onednn.qlinear_prepack(weight.div_(steps).round_().to(torch.int8), None)
        self._steps, self._zeros = steps.flatten(), torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.cat(
            [torch.zeros(each.out_features) if each.bias is None else each.bias for each in layers]
        )

    def __call__(self, rows: Tensor) -> Tensor:
        rows = _rotate(rows)
        steps = _peaks(rows) / 127
        levels = rows.mul_(1 / steps).add_(128.5).to(torch.int16).to(torch.uint8)
        weights = (self._packed, self._steps, self._zeros)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, steps, out=product)


class Int8Layer(nn.Module):
    """Stands in for an encoder layer of SigLIP, CLIP, OWL-ViT, SmolVLM or Whisper. It takes no mask."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, _mlp(layer)
        self._norm1, self._norm2 = (part for part in layer.children() if isinstance(part, nn.LayerNorm))
        self._heads = attention.num_heads
        self._qkv = Int8Product(attention.q_proj, attention.k_proj, attention.v_proj)
        self._out, self._up, self._down = map(Int8Product, (attention.out_proj, mlp.fc1, mlp.fc2))
        # The exact GELU is four times faster than its tanh form, and closer to it than one 8-bit step.
        self._activate = nn.GELU() if isinstance(mlp.activation_fn, GELUTanh) else mlp.activation_fn

    def forward(self, hidden: Tensor, *_: object, **__: object) -> Tensor:
        batch, tokens, width = hidden.shape
        rows = hidden.reshape(-1, width)
        heads = self._qkv(self._norm1(rows)).view(batch, tokens, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*heads.contiguous())
        rows = self._out(mixed.transpose(1, 2).reshape(-1, width)).add_(rows)
        return self._down(self._activate(self._up(self._norm2(rows)))).add_(rows).view(hidden.shape)


def _mlp(layer: Any) -> Any:
    return getattr(layer, "mlp", layer)  # Whisper keeps those parts in the layer itself


def quantise(encoder: Any) -> None:
    for index, layer in enumerate(encoder.layers):
        if not any(size % _BLOCK for size in _mlp(layer).fc1.weight.shape):
            encoder.layers[index] = Int8Layer(layer)

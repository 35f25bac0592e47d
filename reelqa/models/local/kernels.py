"""Faster linear layers for x86 CPUs, on the oneDNN kernels that ship in torch."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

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
    return (rows.reshape(-1, _BLOCK) @ _hadamard()).view(-1, rows.shape[-1])


def _peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_min_(1e-12)


class Int8Linear(nn.Module):
    """An 8-bit layer that survives activation outliers with no calibration data.

    Inputs and weights are turned by the same orthogonal matrix, which leaves their product alone but
    spreads an outlier over its block. Each token then gets its own scale.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = _rotate(layer.weight.detach())
        steps = _peaks(weight) / _WEIGHT_LEVELS
        self.packed = torch.ops.onednn.qlinear_prepack(weight.div_(steps).round_().to(torch.int8), None)
        self.steps = steps.flatten()
        self.zeros = torch.zeros(layer.out_features, dtype=torch.long)
        self.bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, hidden: Tensor) -> Tensor:
        rows = _rotate(hidden)
        steps = _peaks(rows) / 127
        levels = torch.addcdiv(torch.tensor(128.5), rows, steps, out=rows).int().to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, steps, out=product).view(*hidden.shape[:-1], -1)


def replace_linears(module: nn.Module, make: Callable[[nn.Linear], nn.Module]) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.in_features % _BLOCK == 0:
            setattr(module, name, make(child))
        else:
            replace_linears(child, make)


class FewRowsLinear(nn.Module):
    """Float32 as before, but twice as fast for the few rows of batched decoding: MKL prefers W·xᵀ."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, hidden: Tensor) -> Tensor:
        rows = hidden.reshape(-1, hidden.shape[-1])
        if len(rows) > 48 or self.bias is not None:
            return nn.functional.linear(hidden, self.weight, self.bias)
        return (self.weight @ rows.T).T.contiguous().view(*hidden.shape[:-1], -1)

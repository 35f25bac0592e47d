"""Float32 linear layers that are quick on the few rows of a short question or of batched decoding."""

import torch
from torch import Tensor, nn

_FEW = 64


class _FewRowsLinear(nn.Module):
    """With the operands swapped, oneDNN streams the weights once. MKL would repack them at each call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight

    def forward(self, hidden: Tensor) -> Tensor:
        rows = hidden.reshape(-1, hidden.shape[-1])
        if len(rows) > _FEW:
            return nn.functional.linear(hidden, self.weight)
        rows = rows.contiguous()  # on strided rows oneDNN falls back to a kernel that is 400 times slower
        product: Tensor = torch.ops.mkldnn._linear_pointwise(self.weight, rows, None, "none", [], "")
        return product.T.contiguous().view(*hidden.shape[:-1], -1)


def speed_up_few_rows(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear) and child.bias is None:
            setattr(module, name, _FewRowsLinear(child))
        else:
            speed_up_few_rows(child)

"""Which device and number types to run on."""

from dataclasses import dataclass

import torch
from torch import nn

from reelqa.errors import UsageError
from reelqa.models.local.few_rows import speed_up_few_rows
from reelqa.models.local.int8 import quantise


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    text_dtype: torch.dtype
    vision_dtype: torch.dtype
    int8_vision: bool = False

    @property
    def image_batch(self) -> int:
        # A CPU gains little from batches, and a frame encoded alone never depends on its neighbours.
        return 1 if self.device.type == "cpu" else 64

    def place_vision(self, tower: nn.Module, encoder: nn.Module) -> None:
        """Move an image tower; `encoder` is its stack of transformer layers."""
        tower.to(self.device, self.vision_dtype)
        if self.int8_vision:
            quantise(encoder)

    def place_text(self, module: nn.Module) -> None:
        module.to(self.device)
        if self.device.type == "cpu" and _has_x86_kernels():
            speed_up_few_rows(module)

    def __str__(self) -> str:
        vision = "int8" if self.int8_vision else self.vision_dtype
        return f"{self.device}: images in {vision}, text in {self.text_dtype}".replace("torch.", "")


def choose_hardware(device: str = "auto", precision: str = "auto") -> Hardware:
    best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    chosen = best if device == "auto" else torch.device(device)
    if chosen.type not in ("cpu", best.type):
        raise UsageError(f"This machine has no usable {device} device. Use --device auto or --device cpu.")
    if precision == "float32":
        return Hardware(chosen, torch.float32, torch.float32)
    if chosen.type != "cpu":
        has_bfloat16 = chosen.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        half = torch.bfloat16 if has_bfloat16 else torch.float16
        return Hardware(chosen, half, half)
    # Text stays in float32 on a CPU, so that a reply does not depend on what was batched or cached with it.
    if torch.cpu._is_avx512_bf16_supported():
        return Hardware(chosen, torch.float32, torch.bfloat16)
    return Hardware(chosen, torch.float32, torch.float32, _has_x86_kernels())


def _has_x86_kernels() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX") and torch._C._has_mkldnn

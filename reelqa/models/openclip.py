"""open_clip embedders, named as ARCH/WEIGHTS: a pretrained tag, or the path of a checkpoint."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reelqa.errors import UsageError, import_extra
from reelqa.models.checkpoint import Lazy, Runtime, fingerprint
from reelqa.models.protocols import Vectors

if TYPE_CHECKING:
    from PIL.Image import Image

Encode = Callable[[Sequence[Any]], Vectors]


class OpenClipEmbedder:
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._architecture, _, self._weights = name.partition("/")
        if not self._weights:
            raise UsageError(
                f"openclip:{name} names no weights. Write openclip:ARCH/TAG or openclip:ARCH/FILE."
            )
        file = Path(self._weights)
        self.id = runtime.model_id(f"openclip:{name}" + (f"@{fingerprint([file])}" if file.is_file() else ""))
        self._runtime = runtime
        self._towers = Lazy(name, runtime, self._load)

    def embed_images(self, images: Sequence["Image"]) -> Vectors:
        return self._towers()[0](images)

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        return self._towers()[1](texts)

    def _load(self) -> tuple[Encode, Encode]:
        import torch

        from reelqa.models.local.encoders import unit_rows
        from reelqa.models.local.hardware import choose_hardware

        open_clip = import_extra("open_clip", "openclip")
        hardware = choose_hardware(self._runtime.device, self._runtime.precision)
        model, preprocess = open_clip.create_model_from_pretrained(
            self._architecture, self._weights, device=hardware.device, image_resize_mode="squash"
        )
        model.eval().visual.to(hardware.vision_dtype)
        tokenizer = open_clip.get_tokenizer(self._architecture)

        def encode_images(images: Sequence["Image"]) -> Any:
            pixels = torch.stack([preprocess(image) for image in images])
            return model.encode_image(pixels.to(hardware.device, hardware.vision_dtype))

        def encode_texts(texts: Sequence[str]) -> Any:
            return model.encode_text(tokenizer(list(texts)).to(hardware.device))

        return (
            lambda images: unit_rows(images, hardware.image_batch, encode_images),
            lambda texts: unit_rows(texts, 16, encode_texts),
        )

"""Image and text towers from transformers. Each loads alone, so a search never loads what it has cached."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import transformers
from PIL.Image import Image
from sentencepiece import SentencePieceProcessor

from reelqa.errors import ModelError
from reelqa.models.checkpoint import Checkpoint
from reelqa.models.local.loading import hardware_for, load_part, load_weights, square_pixels
from reelqa.models.protocols import Vectors

# Model type: the image tower's class, the text tower's class, and where each puts its vector.
_TOWERS = {
    "siglip": ("SiglipVisionModel", "SiglipTextModel", "pooler_output", "pooler_output"),
    "clip": ("CLIPVisionModelWithProjection", "CLIPTextModelWithProjection", "image_embeds", "text_embeds"),
}


def unit_rows(items: Sequence[Any], batch: int, encode: Callable[[Any], torch.Tensor]) -> Vectors:
    with torch.no_grad():
        rows = torch.cat([encode(items[start : start + batch]) for start in range(0, len(items), batch)])
    vectors: Vectors = torch.nn.functional.normalize(rows.float()).cpu().numpy()
    return vectors


def load_image_encoder(checkpoint: Checkpoint) -> Callable[[Sequence[Image]], Vectors]:
    kind = load_part(transformers.AutoConfig, checkpoint).model_type
    if kind not in _TOWERS:
        raise ModelError(f"{checkpoint.name} is a {kind} model. Name a SigLIP or CLIP model with --embedder.")
    name, _, output, _ = _TOWERS[kind]
    hardware, tower = hardware_for(checkpoint), load_weights(getattr(transformers, name), checkpoint)
    hardware.place_vision(tower, getattr(tower, "vision_model", tower).encoder)
    preprocessing = json.loads((checkpoint.folder / "preprocessor_config.json").read_bytes())

    def encode(images: Sequence[Image]) -> Any:
        return tower(square_pixels(images, tower.config.image_size, preprocessing, hardware))[output]

    return lambda images: unit_rows(images, hardware.image_batch, encode)


def load_text_encoder(checkpoint: Checkpoint) -> Callable[[Sequence[str]], Vectors]:
    """The text tower of SigLIP or CLIP, or a mean-pooled sentence encoder."""
    kind = load_part(transformers.AutoConfig, checkpoint).model_type
    device = hardware_for(checkpoint).device
    tower = load_weights(
        getattr(transformers, _TOWERS[kind][1] if kind in _TOWERS else "AutoModel"), checkpoint
    )
    tower.to(device)
    tokenize = _tokenizer(checkpoint, kind, min(tower.config.max_position_embeddings, 256))

    def encode(texts: Sequence[str]) -> Any:
        inputs = {name: rows.to(device) for name, rows in tokenize([text.lower() for text in texts]).items()}
        if kind in _TOWERS:
            return tower(inputs["input_ids"])[_TOWERS[kind][3]]
        return (tower(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)

    return lambda texts: unit_rows(texts, 16, encode)


def _tokenizer(checkpoint: Checkpoint, kind: str, length: int) -> Callable[[list[str]], Any]:
    """SigLIP pools the last position, so any padding but the full length changes its vector."""
    if kind == "siglip" and (file := checkpoint.folder / "tokenizer.model").exists():
        # SigLIP2's 256,000 pieces load 50 times faster from this file than from tokenizer.json.
        pieces = SentencePieceProcessor(str(file))

        def padded(tokens: list[int]) -> list[int]:
            return [*tokens[: length - 1], pieces.eos_id(), *[pieces.pad_id()] * length][:length]

        return lambda texts: {"input_ids": torch.tensor(list(map(padded, pieces.encode(texts))))}
    tokenizer = load_part(transformers.AutoTokenizer, checkpoint)
    padding = "max_length" if kind == "siglip" else "longest"
    return partial(tokenizer, padding=padding, max_length=length, truncation=True, return_tensors="pt")

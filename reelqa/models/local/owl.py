"""OWL-ViT, split so that a frame is encoded once and then matched with any label."""

import json
import threading
from functools import lru_cache

import torch
import transformers
from PIL.Image import Image
from torchvision.ops import box_area, box_convert

from reelqa.models.checkpoint import Checkpoint
from reelqa.models.local.loading import cached_features, hardware_for, load_part, load_weights, square_pixels
from reelqa.models.protocols import Detection, Picture

_MIN_SCORE = 0.02
_SAME_OBJECT = 0.6  # share of the smaller box that lies in a better one


class OwlDetector:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._hardware = checkpoint, hardware_for(checkpoint)
        self._model = load_weights(transformers.OwlViTForObjectDetection, checkpoint)
        self._hardware.place_vision(self._model, self._model.owlvit.vision_model.encoder)
        self._tokenizer = load_part(transformers.AutoTokenizer, checkpoint)
        self._preprocessing = json.loads((checkpoint.folder / "preprocessor_config.json").read_bytes())
        self._query = lru_cache(256)(self._encode_label)
        self._lock = threading.Lock()

    def detect(self, picture: Picture, label: str) -> list[Detection]:
        with self._lock:
            patches = cached_features(self._checkpoint, [picture], self._encode, 1)[picture.key].float()
            query = self._query(label)
        boxes, shift, scale, classes = patches[:, :4], patches[:, 4], patches[:, 5], patches[:, 6:]
        scores = ((classes @ query + shift) * scale).sigmoid()
        kept: list[int] = []
        for patch in scores.argsort(descending=True)[: int((scores >= _MIN_SCORE).sum())].tolist():
            if not kept or _overlap(boxes[patch], boxes[kept]).max() < _SAME_OBJECT:
                kept.append(patch)
        return [Detection(float(scores[patch]), tuple(boxes[patch].tolist())) for patch in kept]

    def _encode(self, images: list[Image]) -> torch.Tensor:
        model, head = self._model, self._model.class_head
        side = model.config.vision_config.image_size
        grid, _ = model.image_embedder(square_pixels(images, side, self._preprocessing, self._hardware))
        patches = grid.flatten(1, 2)
        boxes = box_convert(model.box_predictor(patches, grid), "cxcywh", "xyxy").clamp(0, 1)
        scale = torch.nn.functional.elu(head.logit_scale(patches)) + 1
        classes = torch.nn.functional.normalize(head.dense0(patches), dim=-1)
        return torch.cat([boxes, head.logit_shift(patches), scale, classes], -1)

    def _encode_label(self, label: str) -> torch.Tensor:
        inputs = self._tokenizer(label, max_length=16, truncation=True, return_tensors="pt")
        text = self._model.owlvit.get_text_features(**inputs.to(self._hardware.device)).pooler_output
        return torch.nn.functional.normalize(text.float())[0].cpu()


def _overlap(box: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """Over the smaller area, not the union, so that a box on half a person is no second person."""
    sides = (torch.minimum(box[2:], others[:, 2:]) - torch.maximum(box[:2], others[:, :2])).clamp_min(0)
    return sides.prod(1) / torch.minimum(box_area(box[None]), box_area(others)).clamp_min(1e-9)

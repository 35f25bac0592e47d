"""Whisper: greedy decoding of several clips at once, with each word timed by the decoder's attention."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from reelqa.errors import ModelError
from reelqa.models.checkpoint import Checkpoint
from reelqa.models.local.loading import hardware_for, load_part, load_weights
from reelqa.models.protocols import SAMPLE_RATE, Sound, Word

_STEP_S = 0.02  # of the encoder's output
_MOST_TOKENS_A_SECOND = 14
# Whisper's published limits for a clip without speech and for text that loops.
_NO_SPEECH_CHANCE, _DOUBTFUL_LOGPROB, _LOOPING_COMPRESSION = 0.6, -1.0, 2.4


@dataclass
class _Draft:
    seconds: float
    no_speech_chance: float
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    attention: list[torch.Tensor] = field(default_factory=list)  # for each token: (heads, steps)


class Whisper:
    def __init__(self, checkpoint: Checkpoint) -> None:
        kind = load_part(transformers.AutoConfig, checkpoint).model_type
        if kind != "whisper":
            raise ModelError(f"{checkpoint.name} is a {kind} model. Set transcriber to a Whisper model.")
        model = load_weights(transformers.WhisperForConditionalGeneration, checkpoint)
        self._hardware = hardware = hardware_for(checkpoint)
        self._encoder, self._decoder = model.model.encoder, model.model.decoder
        hardware.place_vision(self._encoder, self._encoder)
        self._head = torch.nn.Sequential(model.proj_out)
        for part in (self._decoder, self._head):
            part.to(hardware.device, hardware.text_dtype)
        hardware.place_text(self._head)
        # Only eager attention shows its weights, but it would slow the encoder, which shares the config.
        eager = type(model.config).from_dict(model.config.to_dict(), attn_implementation="eager")
        for module in self._decoder.modules():
            if hasattr(module, "config"):
                module.config = eager
        self._features = load_part(transformers.AutoFeatureExtractor, checkpoint)
        self._tokenizer = load_part(
            transformers.AutoTokenizer, checkpoint, clean_up_tokenization_spaces=False
        )
        self._rules = model.generation_config
        self._end = self._tokenizer.eos_token_id
        layers, heads = len(self._decoder.layers), model.config.decoder_attention_heads
        later_heads = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        self._timing_heads = getattr(self._rules, "alignment_heads", None) or later_heads

    @torch.inference_mode()
    def transcribe(self, clips: Sequence[Sound]) -> list[list[Word] | None]:
        encoded = torch.cat([self._encode(clip) for clip in clips]).to(self._hardware.text_dtype)
        drafts = self._decode(encoded, [len(clip) / SAMPLE_RATE for clip in clips])
        return [self._words(draft) for draft in drafts]

    def _encode(self, clip: Sound) -> Any:
        spectrum = self._features(clip, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        return self._encoder(spectrum.to(self._hardware.device, self._hardware.vision_dtype))[0]

    def _decode(self, encoded: torch.Tensor, seconds: list[float]) -> list[_Draft]:
        rules = self._rules
        cache = transformers.EncoderDecoderCache(transformers.DynamicCache(), transformers.DynamicCache())

        def step(tokens: list[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
            output = self._decoder(
                torch.tensor(tokens, device=encoded.device),
                encoder_hidden_states=encoded[: len(tokens)],  # read on the first step only
                cache=cache,
                use_cache=True,
                output_attentions=True,
            )
            weights = [output.cross_attentions[layer][:, head, -1] for layer, head in self._timing_heads]
            return self._head(output[0][:, -1]).float().cpu(), torch.stack(weights, 1).float().cpu()

        logits, _ = step([[rules.decoder_start_token_id]] * len(seconds))
        no_speech = logits.softmax(-1)[:, rules.no_timestamps_token_id - 1].tolist()
        drafts = [_Draft(*facts) for facts in zip(seconds, no_speech, strict=True)]
        feed = [[rules.no_timestamps_token_id]] * len(drafts)
        if languages := list(getattr(rules, "lang_to_id", {}).values()):
            task = [rules.task_to_id["transcribe"], rules.no_timestamps_token_id]
            feed = [[languages[best], *task] for best in logits[:, languages].argmax(-1)]
        banned = torch.arange(logits.shape[1]) > self._end
        banned[rules.suppress_tokens or []] = True
        running = drafts
        while running:
            logits, attention = step(feed)
            logprobs, tokens = logits.masked_fill(banned, -torch.inf).log_softmax(-1).max(-1)
            for row, draft in enumerate(running):
                draft.tokens.append(int(tokens[row]))
                draft.logprobs.append(float(logprobs[row]))
                draft.attention.append(attention[row])
            rows = [
                row
                for row, draft in enumerate(running)
                if draft.tokens[-1] != self._end
                and len(draft.tokens) < 16 + _MOST_TOKENS_A_SECOND * draft.seconds
            ]
            if 0 < len(rows) < len(running):
                cache.batch_select_indices(torch.tensor(rows, device=encoded.device))
            running = [running[row] for row in rows]
            feed = [draft.tokens[-1:] for draft in running]
        return drafts

    def _words(self, draft: _Draft) -> list[Word] | None:
        *tokens, last = draft.tokens
        data = self._tokenizer.decode(tokens).encode()
        if last != self._end or len(data) > _LOOPING_COMPRESSION * len(zlib.compress(data)):
            return None
        is_doubtful = np.mean(draft.logprobs) < _DOUBTFUL_LOGPROB
        if not tokens or (is_doubtful and draft.no_speech_chance > _NO_SPEECH_CHANCE):
            return []
        steps = max(len(draft.tokens), int(draft.seconds / _STEP_S))
        attention = torch.stack(draft.attention)[..., :steps]
        attention = attention / attention.sum(-1, keepdim=True).clamp_min(1e-9)
        scores = ((attention - attention.mean(0)) / (attention.std(0) + 1e-9)).mean(1)
        edges_s = [step * _STEP_S for step in _first_steps(scores.numpy())]
        words: list[Word] = []
        for first, after, text in self._pieces(tokens):
            is_mark = not any(character.isalnum() for character in text)
            if words and is_mark:  # it would take the time of the pause that follows
                words[-1] = Word(words[-1].start_s, words[-1].end_s, words[-1].text + text)
            else:
                words.append(Word(edges_s[first], edges_s[after], text))
        return words

    def _pieces(self, tokens: list[int]) -> Iterator[tuple[int, int, str]]:
        """The shortest runs of tokens that make whole characters."""
        first = 0
        for after in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:after])
            if not text.endswith("\ufffd") or after == len(tokens):
                yield first, after, text
                first = after


def _first_steps(scores: NDArray[np.float32]) -> list[int]:
    """Where each token begins, on the best path through (tokens, steps) that keeps the tokens in order."""
    totals = scores.cumsum(1)
    best, openings = totals[0], []
    for total in totals[1:]:
        openings.append(np.concatenate([[-np.inf], (best - total)[:-1]]))
        best = total + np.maximum.accumulate(openings[-1])
    firsts = [scores.shape[1]]
    for opening in reversed(openings):
        firsts.append(int(opening[: firsts[-1]].argmax()))
    return [0, *firsts[:0:-1]]

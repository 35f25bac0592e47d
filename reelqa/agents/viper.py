"""ViperGPT+: the LLM writes one program over the tools without seeing the video, and the program is run."""

import re
import textwrap
from typing import Any

from reelqa.agents import wording
from reelqa.agents.answering import cite, padded
from reelqa.agents.fitting import respond_from_notes
from reelqa.agents.sandbox import ProgramError, require_sandbox, run_program
from reelqa.memory.working import Update, WorkingMemory
from reelqa.tools import Kit, caption, localize, verify_action, vqa
from reelqa.tools.retrieval import shortlist
from reelqa.video.view import Frame, spread

_FRAMES_A_CALL = {"low": 2, "normal": 3, "high": 8}
_NEARBY_S = 8
_MAX_TEXT = 4000
_FENCED = re.compile(r"```[\w ]*\n(.*?)(?:```|\Z)", re.DOTALL)
_API = ("part", "find", "before", "after", "caption", "ask", "verify", "count", "answer")


def write_program(memory: WorkingMemory, kit: Kit) -> Update:
    require_sandbox()  # before a model is paid for
    reply = kit.think(kit.prompts.build("viper", question=memory.asked)).text
    code = textwrap.dedent(found[1] if (found := _FENCED.search(reply)) else reply).strip()
    kit.record("program", code)
    return {"scratch": code, "summary": "; ".join(code.splitlines())}


def execute(memory: WorkingMemory, kit: Kit) -> Update:
    api = _Api(memory, kit)
    values = {"video": list(range(len(kit.view.samples))), "question": memory.asked}
    run_program(memory.scratch, {name: getattr(api, name) for name in _API}, values)
    if api.outcome is None:
        raise ProgramError("no_answer", "it never called answer()")
    return api.outcome


class _Api:
    """What a program may call. A clip is a list of positions in `view.samples`, or one position."""

    def __init__(self, memory: WorkingMemory, kit: Kit) -> None:
        self._memory, self._kit, self._samples = memory, kit, kit.view.samples
        self._positions = {frame: position for position, frame in enumerate(self._samples)}
        self._most = _FRAMES_A_CALL[kit.settings.effort]
        self._last_seen: list[Frame] = []
        self.outcome: Update | None = None

    def part(self, name: str) -> list[int]:
        if name not in ("beginning", "middle", "end"):
            raise ValueError(f'part() takes "beginning", "middle" or "end", not {name!r}')
        start, end = wording.part_span(name, self._kit.view.extent, self._kit.settings.morevqa.keep_share)
        return self._between(start, end) or list(self._positions.values())

    def find(self, clip: Any, event: str) -> list[int]:
        """The best match and its neighbours."""
        frames = self._frames(clip)
        best = shortlist(self._kit, _text(event), frames, 1)
        return [self._positions[f] for f in frames if best and abs(f.time_s - best[0].time_s) < 1.5]

    def before(self, clip: Any) -> list[int]:
        first = self._frames(clip)[:1]
        return self._between(first[0].time_s - _NEARBY_S, first[0].time_s - 1e-3) or clip if first else []

    def after(self, clip: Any) -> list[int]:
        last = self._frames(clip)[-1:]
        return self._between(last[0].time_s + 1e-3, last[0].time_s + _NEARBY_S) or clip if last else []

    def caption(self, clip: Any) -> str:
        return " ".join(caption(self._kit, self._look_at(clip)))

    def ask(self, clip: Any, question: str) -> str:
        [answers] = vqa(self._kit, [_text(question)], self._look_at(clip))
        return " ".join(answers)

    def verify(self, clip: Any, event: str) -> bool:
        return any(odds > 0 for odds in verify_action(self._kit, _text(event), self._look_at(clip)))

    def count(self, clip: Any, name: str) -> int:
        return max(map(len, localize(self._kit, _text(name), self._look_at(clip)).values()), default=0)

    def answer(self, *findings: Any) -> str:
        kit, seen = self._kit, self._last_seen
        notes = [_text(f"From the video: {finding}") for finding in findings]
        self.outcome = respond_from_notes(self._memory, kit, list(enumerate(notes)), "findings")
        if seen:
            score, note = self.outcome.get("confidence") or 0.0, "where the program looked, not checked"
            self.outcome |= {"evidence": [cite(kit, padded(kit, seen), seen, score, note)], "grounded": True}
        return str(self.outcome["answer"])

    def _between(self, start_s: float, end_s: float) -> list[int]:
        return [position for frame, position in self._positions.items() if start_s <= frame.time_s <= end_s]

    def _frames(self, clip: Any) -> list[Frame]:
        positions = clip if isinstance(clip, list | tuple | range) else [clip]
        if not all(type(position) is int and 0 <= position < len(self._samples) for position in positions):
            raise TypeError(f"expected frames of the video, not {clip!r:.60}")
        return [self._samples[position] for position in sorted(set(positions))]

    def _look_at(self, clip: Any) -> list[Frame]:
        self._last_seen = spread(self._frames(clip), self._most)
        return self._last_seen


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise TypeError(f"expected a text, not {value!r:.60}")
    if len(value) > _MAX_TEXT:
        raise ValueError(f"a text of {len(value)} characters is over the limit of {_MAX_TEXT}")
    return value

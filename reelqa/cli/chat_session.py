"""The chat's prompt and its slash commands."""

import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import NestedCompleter, WordCompleter
from prompt_toolkit.history import InMemoryHistory

from reelqa.answer import Evidence
from reelqa.chat import Chats, Turn
from reelqa.chat.worker import Worker
from reelqa.cli.terminal import Reporter, console, plain, print_answer, step_text
from reelqa.errors import ReelqaError, UsageError, VideoError
from reelqa.library import Library
from reelqa.progress import Progress
from reelqa.report import write_report
from reelqa.report.stills import jpeg, read_stills, with_boxes
from reelqa.spans import clock
from reelqa.video.clip import cut_clip

_RECALLED_CHATS = 20  # whose questions the up arrow reaches
_REPLAYED_TURNS = 5


class ChatSession:
    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        self._worker = Worker()
        self._library = Library(path, progress=self._worker.report, **settings)
        self._chats = Chats(self._library)
        self._chat, self._out = Chats.new_id(), console()
        self._names = list(self._library.files())
        self._video: str | None = None
        self._commands: dict[str, tuple[str, str, Callable[[str], None]]] = {
            "/trace": ("", "show how the last answer was reached, and its cost", self._trace),
            "/frames": ("[FOLDER]", "save the cited frames", self._save_frames),
            "/clip": ("[FILE.mp4]", "cut the best cited span", self._save_clip),
            "/report": ("[FILE.html]", "save the answer as a page", self._save_report),
            "/video": ("[NAME|all]", "list the videos, or choose which to ask about", self._choose_video),
            "/chats": ("", "list past chats", self.list_chats),
            "/resume": ("[ID]", "go on with a past chat", self.resume),
            "/new": ("", "start a new chat", self._new),
            "/help": ("", "show this list", self._help),
        }

    def run(self) -> int:
        """The exit status: 1 if a line that was piped in failed."""
        if not self._names:
            raise VideoError(f"There are no videos in {self._library.path}. Name a folder that holds some.")
        if len(self._names) == 1:
            self._video = self._library.view().name
        failed, typing = False, sys.stdin.isatty()
        for line in map(str.strip, self._typed_lines() if typing else sys.stdin):
            name, _, argument = line.partition(" ")
            if line.lower() in ("/quit", "/exit", "quit", "exit"):
                break
            try:
                if name.lower() in self._commands:
                    self._commands[name.lower()][2](argument.strip().strip("\"'"))
                elif line.startswith("/"):
                    raise UsageError(f"There is no command {name}. /help lists them.")
                elif line:
                    self._ask(line)
            except KeyboardInterrupt:
                if not typing:
                    raise
                self._say("Cancelled.", "yellow")
            except ReelqaError as error:
                failed = True
                console(stderr=True).print(plain(f"error: {error}"), style="red")
        return int(failed and not typing)

    def list_chats(self, _: str = "") -> None:
        summaries = self._chats.summaries()
        for chat in summaries:
            updated = f"{chat.updated.astimezone():%Y-%m-%d %H:%M}"
            self._say(f"{chat.id}  {updated}  {chat.turns:3} asked  {' '.join(chat.title.split())[:60]}")
        if not summaries:
            self._say(f"There are no chats about {self._library.path} yet.")

    def resume(self, wanted: str) -> None:
        chat = next((chat for chat in self._chats.summaries() if wanted in ("", chat.id)), None)
        if chat is None:
            raise UsageError(
                f"There is no chat {wanted or 'yet'} about {self._library.path}. "
                "List the chats with --list or /chats, or start a new one."
            )
        self._chat, turns = chat.id, self._chats.turns(chat.id, _REPLAYED_TURNS)
        self._say(f"Chat {chat.id}: the last {len(turns)} of {chat.turns} questions.", "dim")
        for turn in turns:
            self._say(f"> {turn.typed}", "cyan")
            print_answer(turn.answer)

    def _typed_lines(self) -> Iterator[str]:
        recent = self._chats.summaries()[:_RECALLED_CHATS]
        history = InMemoryHistory(
            [turn.typed for chat in recent[::-1] for turn in self._chats.turns(chat.id)]
        )
        videos = WordCompleter(["all", *self._names], sentence=True, match_middle=True)
        completer = NestedCompleter({**dict.fromkeys([*self._commands, "/quit"]), "/video": videos})
        prompt: PromptSession[str] = PromptSession(
            history=history, completer=completer, complete_while_typing=False, reserve_space_for_menu=0
        )
        self._say("Ask a question. /help lists commands, Ctrl-C cancels a question, Ctrl-D leaves.", "dim")
        while True:
            try:
                about = plain(self._video or f"{len(self._names)} videos")
                yield prompt.prompt([("ansicyan", f"\n{about}> ")])
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def _ask(self, question: str) -> None:
        with Reporter() as reporter:
            # Made before the job, so that a Ctrl-C which lands while it is being queued still stops it.
            stop = threading.Event()
            try:
                reporter(Progress("Working", 0, 1))
                job = self._worker.submit(
                    lambda progress, _: self._chats.ask(
                        self._chat, question, video=self._video, progress=progress, cancel=stop
                    ),
                    reporter,
                )
                # An endless wait would sleep through a Ctrl-C that was delivered to another thread.
                while not wait([job.future], timeout=0.1).done:
                    pass
                turn = job.future.result()
            finally:
                stop.set()
        print_answer(turn.answer)

    def _last(self) -> Turn:
        for turn in self._chats.turns(self._chat, 1):
            return turn
        raise UsageError("There is no answer yet. Ask a question first.")

    def _cited(self) -> tuple[Turn, list[Evidence]]:
        turn = self._last()
        if not turn.answer.evidence:
            raise UsageError("The last answer cites nothing. Ask about something that the video shows.")
        return turn, turn.answer.evidence

    def _trace(self, _: str) -> None:
        answer = self._last().answer
        for step in answer.trace:
            self._say(step_text(step, calls=True))
        usage = answer.usage
        self._say(
            f"{usage.seconds} s, {usage.model_calls} model calls ({usage.cached_calls} more from memory), "
            f"{usage.frames_seen} frames, {usage.input_tokens} tokens in, {usage.output_tokens} out"
        )

    def _save_frames(self, place: str) -> None:
        turn, evidence = self._cited()
        if not any(item.frame_indices for item in evidence):
            raise UsageError("The last answer cites no frames. Save its span with /clip.")
        folder = Path(place).expanduser()
        for name, view in self._chats.views(turn).items():
            items = [item for item in evidence if item.video == name]
            for index, image in read_stills(view, (i for item in items for i in item.frame_indices), None):
                boxes = [box for item in items for box in item.boxes if box.frame_index == index]
                path = _unused(folder / f"{Path(name).stem}-frame-{index}.jpg")
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(jpeg(with_boxes(image, boxes)))
                except OSError as error:
                    raise UsageError(
                        f"{path} cannot be written: {error.strerror}. Name another folder."
                    ) from error
                self._say(f"Saved {path}")

    def _save_clip(self, place: str) -> None:
        turn, [best, *_] = self._cited()
        view = self._chats.views(turn)[best.video]
        assert view.path
        path = _destination(place, best, ".mp4")
        cut_clip(view.path, view.timeline, best.start_s, best.end_s, path)
        self._say(f"Saved {path}")

    def _save_report(self, place: str) -> None:
        turn = self._last()
        path = _destination(place, next(iter(turn.answer.evidence), None), ".html")
        write_report(turn.answer.citing(self._chats.views(turn).values()), path)
        self._say(f"Saved {path}")

    def _choose_video(self, name: str) -> None:
        self._names = list(self._library.files())
        if name:
            self._video = None if name.lower() == "all" and len(self._names) > 1 else self._match(name)
        else:
            for video in self._names:
                self._say(f"{'*' if video == self._video else ' '} {video}")

    def _match(self, name: str) -> str:
        partial = [video for video in self._names if name.lower() in video.lower()]
        return self._library.view(partial[0] if len(partial) == 1 else name).name

    def _new(self, _: str) -> None:
        self._chat = Chats.new_id()
        self._say("This is a new chat.", "dim")

    def _help(self, _: str) -> None:
        for name, (argument, purpose, _run) in self._commands.items():
            self._say(f"{f'{name} {argument}':22}{purpose}")
        self._say(f"{'/quit':22}leave (the chat is kept)")
        self._say(
            'Follow up with "why?" or "what happened after that?", or give a time: "what happens at 0:30?"'
        )

    def _say(self, text: str, style: str | None = None) -> None:
        self._out.print(plain(text), style=style)


def _destination(place: str, cited: Evidence | None, suffix: str) -> Path:
    path = Path(place).expanduser()
    if path.is_dir():
        path /= f"{Path(cited.video).stem}-{clock(cited.start_s).replace(':', '-')}" if cited else "answer"
    return _unused(path if path.suffix.lower() == suffix else path.with_name(path.name + suffix))


def _unused(path: Path) -> Path:
    """Saving never overwrites a file."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(option for option in itertools.chain([path], numbered) if not option.exists())

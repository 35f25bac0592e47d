"""What an agent can do with a video. Each tool takes a `Kit` first, and knows nothing of agents."""

from reelqa.tools.asking import verify_action, vqa
from reelqa.tools.captioning import caption
from reelqa.tools.chapters import Chapter, chapters
from reelqa.tools.detection import localize
from reelqa.tools.kit import Kit
from reelqa.tools.passages import Passage, best_passages
from reelqa.tools.retrieval import retrieve
from reelqa.tools.screen_text import read_text, screen_text
from reelqa.tools.speech import has_subtitles, transcribe
from reelqa.tools.summaries import summarise

__all__ = [
    "Chapter",
    "Kit",
    "Passage",
    "best_passages",
    "caption",
    "chapters",
    "has_subtitles",
    "localize",
    "read_text",
    "retrieve",
    "screen_text",
    "summarise",
    "transcribe",
    "verify_action",
    "vqa",
]

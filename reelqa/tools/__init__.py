"""What an agent can do with a video. Each tool takes a `Kit` first, and knows nothing of agents."""

from reelqa.tools.asking import verify_action, vqa
from reelqa.tools.captioning import caption
from reelqa.tools.detection import localize
from reelqa.tools.kit import Kit
from reelqa.tools.retrieval import retrieve

__all__ = ["Kit", "caption", "localize", "retrieve", "verify_action", "vqa"]

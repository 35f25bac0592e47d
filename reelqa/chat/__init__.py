"""Conversations about videos, shared by the terminal and the web page.

`forget_video(home, video_id)` removes every chat excerpt about a video, for `reelqa memory forget`.
"""

from reelqa.chat.conversation import Chats
from reelqa.chat.saver import forget_video
from reelqa.chat.turn import ChatSummary, Turn

__all__ = ["ChatSummary", "Chats", "Turn", "forget_video"]

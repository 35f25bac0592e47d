"""Describing a video: cut it into chapters, then tell them in order."""

from reelqa.agents import describe
from reelqa.graphs.wiring import chain

DESCRIBE = chain(describe.chapter, describe.narrate)

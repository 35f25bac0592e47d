"""The agents from the literature. Each is a straight chain of stages."""

from reelqa.agents import baselines, morevqa
from reelqa.graphs.wiring import chain

MOREVQA = chain(morevqa.parse, morevqa.ground, morevqa.reason, morevqa.predict)
JCEF = chain(baselines.caption_all, baselines.predict)
DIRECT = chain(baselines.watch, baselines.point)
BLIND = chain(baselines.predict)

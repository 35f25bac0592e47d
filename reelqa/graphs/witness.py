"""The default agent's graph: it loops from `check` back to `look` while the evidence is weak."""

from langgraph.graph import END, START
from langgraph.runtime import Runtime

from reelqa.agents.witness.concluding import conclude, is_settled
from reelqa.agents.witness.grounding import ground
from reelqa.agents.witness.inquiry import inquiry_of
from reelqa.agents.witness.looking import check, look
from reelqa.agents.witness.parsing import parse
from reelqa.agents.witness.steps import probe
from reelqa.graphs.wiring import graph_of
from reelqa.memory.working import WorkingMemory
from reelqa.tools import Kit


def _after_ground(state: WorkingMemory) -> str:
    return "conclude" if inquiry_of(state).missing and not state.options else "look"


def _after_check(state: WorkingMemory, runtime: Runtime[Kit]) -> str:
    return "conclude" if is_settled(state, runtime.context) else "probe"


def _after_look(state: WorkingMemory, runtime: Runtime[Kit]) -> str:
    return _after_check(state, runtime) if inquiry_of(state).missing else "check"


def _after_probe(state: WorkingMemory, runtime: Runtime[Kit]) -> str:
    return "look" if inquiry_of(state).has_news else _after_check(state, runtime)


WITNESS = graph_of(parse, ground, look, check, probe, conclude)
WITNESS.add_edge(START, "parse")
WITNESS.add_edge("parse", "ground")
WITNESS.add_conditional_edges("ground", _after_ground, ["look", "conclude"])
WITNESS.add_conditional_edges("look", _after_look, ["check", "probe", "conclude"])
WITNESS.add_conditional_edges("check", _after_check, ["probe", "conclude"])
WITNESS.add_conditional_edges("probe", _after_probe, ["look", "probe", "conclude"])
WITNESS.add_edge("conclude", END)

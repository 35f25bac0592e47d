"""Turning stages into a LangGraph state machine."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from reelqa.answer import Step
from reelqa.memory.working import Update, WorkingMemory
from reelqa.tools import Kit

Stage = Callable[[WorkingMemory, Kit], Update]
Graph = StateGraph[WorkingMemory, Kit, WorkingMemory, WorkingMemory]


def graph_of(*stages: Stage) -> Graph:
    """A node for each stage, under its function's name, and no edges yet."""
    graph: Graph = StateGraph(WorkingMemory, context_schema=Kit)
    for stage in stages:
        graph.add_node(stage.__name__, _node(stage))
    return graph


def chain(*stages: Stage) -> Graph:
    """The stages, one after another."""
    graph = graph_of(*stages)
    names = [START, *(stage.__name__ for stage in stages), END]
    for source, target in pairwise(names):
        graph.add_edge(source, target)
    return graph


def _node(stage: Stage) -> Any:
    def run(state: WorkingMemory, runtime: Runtime[Kit]) -> Update:
        kit = runtime.context
        kit.meter.check_cancelled()
        update = stage(state, kit)
        step = Step(stage=stage.__name__, summary=update.pop("summary", ""), calls=kit.calls)
        kit.calls = []
        kit.report(step)
        return {**update, "trace": [*state.trace, step]}

    return run

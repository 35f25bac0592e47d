"""An agent of your own: reelqa ask VIDEO QUESTION --agent examples/own_agent.py:AGENT"""

from reelqa.agents.answering import cite, respond
from reelqa.graphs.wiring import chain
from reelqa.memory.working import Update, WorkingMemory
from reelqa.tools import Kit, retrieve


def look_at_best_match(memory: WorkingMemory, kit: Kit) -> Update:
    hits = retrieve(kit, memory.asked, 1)
    update = respond(memory, kit, kit.viewer, kit.show_timed([hit.frame for hit in hits]))
    return {**update, "evidence": [cite(kit, hit.span, [hit.frame], hit.score) for hit in hits]}


AGENT = chain(look_at_best_match)

import json

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from reelqa import Library
from reelqa.langchain_tools import video_tools
from tests.folders.footage import clip
from tests.scripted_models import colour_models


def test_the_tools_run_inside_a_users_graph(colours):
    tools, saver = video_tools(Library(colours, agent="morevqa", **colour_models())), InMemorySaver()
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(tools)).add_edge(START, "tools")
    calls = [
        {"id": "1", "name": "ask", "args": {"question": "Which?", "options": ["red", "blue"], "end_s": 7}},
        {"id": "2", "name": "frames", "args": {"times_s": [1]}},
        {"id": "3", "name": "describe", "args": {"video": "other.mp4"}},
    ]
    state = graph.compile(saver).invoke(
        {"messages": [AIMessage("", tool_calls=calls)]}, {"configurable": {"thread_id": "1"}}
    )
    answer, frames, failed = state["messages"][1:]
    assert json.loads(answer.content)["choice"] == 0
    assert [block["type"] for block in frames.content] == ["text", "image"]
    assert failed.status == "error" and "No video matches" in failed.content
    assert {saved.config["configurable"]["checkpoint_ns"] for saved in saver.list(None)} == {""}
    assert tools[1].args["question"]["description"] == "A question that stands alone."


def test_a_search_of_part_of_a_folder_says_so(tmp_path):
    for name in ("red", "blue"):
        clip(tmp_path / f"{name}.mp4", (name, 2))
    library = Library(tmp_path, **colour_models())
    library.index("red")
    found = video_tools(library)[2].invoke({"query": "blue", "indexed_only": True})
    assert [moment["video"] for moment in found["moments"]] == ["red.mp4"]
    assert "1 of 2 videos" in found["notices"][0]

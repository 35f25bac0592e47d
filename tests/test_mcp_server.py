import asyncio
import base64
import io
import os
import shutil
import threading

from mcp import Client, StdioServerParameters
from PIL import Image

from reelqa import Library
from reelqa.mcp_server import build_server
from reelqa.toolbox import TOOL_NAMES
from tests.scripted_cli import COMMAND
from tests.scripted_models import ScriptedChat, colour_models, colour_of, see_colours


def test_the_tools_through_the_official_client(colours, tmp_path, examples):
    shutil.copy(colours, tmp_path)
    (tmp_path / "colours.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello there.\n")
    arguments = [*COMMAND[1:], "mcp", str(tmp_path), "--agent", "morevqa"]
    server = StdioServerParameters(
        command=COMMAND[0], args=arguments, env=dict(os.environ), cwd=examples.parent
    )
    stages = []

    async def note(done, total, message):
        stages.append(message)

    async def use():
        async with Client(server) as client:

            async def result(name, **arguments):
                return (await client.call_tool(name, arguments, progress_callback=note)).structured_content

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == list(TOOL_NAMES)
            assert list(tools[1].input_schema["properties"]) == [
                "question",
                "options",
                "video",
                "start_s",
                "end_s",
                "since",
                "until",
                "indexed_only",
            ]
            assert await result("list_videos") == {"videos": ["colours.mp4"]}
            for limit, words in [
                ({"indexed_only": True}, "is indexed yet"),
                ({"since": "2024-03-05"}, "no date"),
            ]:
                for name, asked in [("ask", {"question": "Which?"}), ("search", {"query": "red"})]:
                    assert words in (await client.call_tool(name, asked | limit)).content[0].text
            answer = await result("ask", question="Which colour?", options=["red", "blue"], start_s=17)
            assert answer["choice"] == 1 and any(stage.startswith("predict") for stage in stages)
            [moment] = (await result("search", query="green", k=1))["moments"]
            assert 8 <= moment["frame_times_s"][0] < 16
            assert len((await result("describe"))["evidence"]) == 3
            assert (await result("transcript"))["sentences"] == [
                {"start_s": 1, "end_s": 2, "text": "Hello there."}
            ]
            shown = await client.call_tool(
                "frames", {"frame_indices": moment["frame_indices"], "times_s": [20]}
            )
            images = [Image.open(io.BytesIO(base64.b64decode(part.data))) for part in shown.content[1::2]]
            assert list(map(colour_of, images)) == ["green", "blue"] and "frame 200" in shown.content[2].text
            for bad, words in [
                ({"video": str(colours)}, "No video matches"),
                ({"video": os.path.relpath(colours, tmp_path)}, "No video matches"),
                ({"times_s": [99]}, "0 to 24"),
                ({"frame_indices": list(range(17))}, "at most 16"),
            ]:
                refused = await client.call_tool("frames", bad)
                assert refused.is_error and words in refused.content[0].text

    asyncio.run(use())


def test_a_cancelled_call_stops_using_the_model(colours):
    entered, release = threading.Event(), threading.Event()

    def stall(prompt):
        entered.set()
        release.wait(30)
        return see_colours(prompt)

    model = ScriptedChat(stall)
    server = build_server(Library(colours, agent="morevqa", **colour_models() | {"model": model}))

    async def use():
        async with Client(server) as client:
            call = asyncio.create_task(client.call_tool("ask", {"question": "Why is the green wall wet?"}))
            assert await asyncio.to_thread(entered.wait, 30)
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)
            await client.list_tools()
            release.set()

    asyncio.run(use())  # waits for the tool's thread
    assert len(model.prompts) == 1

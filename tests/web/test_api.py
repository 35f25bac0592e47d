import io
import json
import re
import shutil
import signal
import subprocess
import threading
import time

import httpx2
import pytest
from PIL import Image

from reelqa.errors import UsageError
from reelqa.web.server import listen, token_for
from tests.scripted_cli import COMMAND
from tests.scripted_models import ScriptedChat, colour_of, see_colours

STREAM = {"Accept": "application/x-ndjson"}
TOKEN = "a-token-that-is-long"


def client_of(address):
    return httpx2.Client(base_url=address, timeout=60, trust_env=False, verify=False)


def test_asking_searching_and_media(serve, colours):
    with client_of(serve()) as client:
        video = {"video": "colours.mp4"}
        assert client.get("/api/videos").json()["videos"] == ["colours.mp4"]
        assert client.get("/api/video", params=video).json()["indexed"] is False
        assert client.post("/api/index", json={}).json() == {"colours.mp4": 3}
        assert client.get("/api/video", params=video).json()["indexed"] is True
        [moment] = client.post("/api/search", json={"query": "blue", "k": 1}).json()
        frame = client.get("/api/frame", params={**video, "index": moment["frame_indices"][0]})
        assert colour_of(Image.open(io.BytesIO(frame.content))) == "blue"
        assert client.get("/api/frame", params={**video, "id": "other"}).status_code == 410
        part = client.get("/api/file", params=video, headers={"Range": "bytes=4-11"})
        assert (part.status_code, part.content) == (206, colours.read_bytes()[4:12])
        assert client.get("/api/clip", params={**video, "start_s": 1, "end_s": 2}).content[4:8] == b"ftyp"

        question = {"question": "Where is the green wall?"}
        lines = [
            json.loads(line)
            for line in client.post("/api/chats/a", json=question, headers=STREAM).iter_lines()
        ]
        assert lines[0]["event"] == "queued" and "ground" in [line.get("stage") for line in lines]
        turn = lines[-1]["result"]
        assert client.post("/api/ask", json=question).json()["evidence"] == turn["answer"]["evidence"]
        assert client.get("/api/chats/a").json() == [turn]
        assert "data:image/jpeg" in client.get("/api/chats/a/report", params={"at": turn["at"]}).text
        client.delete("/api/chats/a")
        assert client.get("/api/chats").json() == []


def test_only_the_folders_videos_are_served(serve, folder, colours):
    (folder / "notes.txt").write_text("private")
    (folder / "notes.mp4").symlink_to(folder / "notes.txt")
    with client_of(serve()) as client:
        for name in ("notes.txt", str(colours), "../videos/colours.mp4"):
            assert client.get("/api/file", params={"video": name}).status_code == 404
        assert client.get("/api/file", params={"video": "notes.mp4"}).status_code == 422


def test_bad_requests_get_a_reason(serve):
    with client_of(serve()) as client:
        for body, status, words in [
            ({"question": " "}, 400, "empty"),
            ({"query": "Who?"}, 400, "question"),
            ({"question": "Who?", "video": "nope"}, 400, "No video matches"),
        ]:
            reply = client.post("/api/ask", json=body)
            assert reply.status_code == status and words in reply.json()["error"]
        assert client.post("/api/ask", json={"question": "x" * 300_000}).status_code == 413
        assert client.get("/api/clip?video=colours.mp4&start_s=0&end_s=500").status_code == 400


def test_other_sites_are_refused(serve):
    address = serve()
    with client_of(address) as client:
        for headers in (
            {"Host": "other.test"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "cross-site"},
        ):
            assert client.get("/api/videos", headers=headers).status_code == 403
        assert client.get("/api/videos", headers={"Origin": address}).status_code == 200


def test_the_token(serve):
    assert token_for("127.0.0.1", None) is None and len(token_for("0.0.0.0", None)) >= 32
    with pytest.raises(UsageError, match="too weak"):
        token_for("0.0.0.0", "")
    with client_of(serve(TOKEN)) as client:
        for path in ("/", "/?token=wrong", "/api/videos", "/api/file?video=colours.mp4"):
            assert client.get(path).status_code == 401
        assert client.get("/api/videos", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        assert client.get(f"/?token={TOKEN}").headers["location"] == "/"
        assert client.get("/api/videos").status_code == 200


def test_questions_queue_and_hanging_up_cancels(serve):
    entered, release = threading.Event(), threading.Event()

    def stall(prompt):
        entered.set()
        release.wait(30)
        return see_colours(prompt)

    model = ScriptedChat(stall)
    with client_of(serve(model=model)) as client:

        def ask(thing):
            return client.stream(
                "POST", "/api/chats/a", json={"question": f"Why is the {thing} red?"}, headers=STREAM
            )

        with ask("zebra"), ask("otter") as waiting:
            assert json.loads(next(waiting.iter_lines())) == {"event": "queued", "ahead": 1}
            assert entered.wait(30)
        time.sleep(0.5)
        release.set()
        assert client.post("/api/chats/a", json={"question": "Why is the wall red?"}).status_code == 200
        assert [turn["typed"] for turn in client.get("/api/chats/a").json()] == ["Why is the wall red?"]
    asked = "".join(prompt.parts[-1] for prompt in model.prompts)
    assert asked.count("zebra") == model.prompts[0].parts[-1].count("zebra") and "otter" not in asked


def test_a_port_in_use_is_explained():
    with listen("127.0.0.1", 0) as taken, pytest.raises(UsageError, match="--port"):
        listen(*taken.getsockname())


def test_the_command_serves_until_interrupted(colours, examples):
    command = [*COMMAND, "serve", colours, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=examples.parent
    ) as run:
        try:
            with client_of(re.search(r"http://127\.0\.0\.1:\d+", run.stdout.readline())[0]) as client:
                assert "<title>reelqa" in client.get("/").text
        finally:
            run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate(timeout=30)[1]


def test_asking_and_searching_by_recording_time_or_in_what_is_indexed(serve, folder, colours):
    shutil.copy(colours, folder / "door_20240305_120000.mp4")
    with client_of(serve()) as client:
        refused = client.post("/api/search", json={"query": "red", "indexed_only": True})
        assert refused.status_code == 400 and "is indexed yet" in refused.json()["error"]
        moments = client.post("/api/search", json={"query": "red", "since": "2024-03-05 12:00:10"}).json()
        assert min(moment["start_s"] for moment in moments) == 10
        question = {"question": "Which?", "options": ["red", "blue"], "until": "2024-03-05 12:00:07"}
        answer = client.post("/api/ask", json=question).json()
        assert (answer["answer"], answer["coverage"]["undated"]) == ("red", 1)

"""The back end against a real `transformers serve` on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

from reelqa.models.openai_server import OpenAIServer
from reelqa.models.protocols import Picture, Prompt

MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"


def untiled_copy(folder):
    """Tiling would turn each image into 17, at half a minute on a CPU."""
    from huggingface_hub import snapshot_download

    snapshot = Path(snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
    folder.mkdir()
    for file in snapshot.iterdir():
        if file.name == "preprocessor_config.json":
            config = json.loads(file.read_text()) | {"do_image_splitting": False}
            (folder / file.name).write_text(json.dumps(config))
        else:
            (folder / file.name).symlink_to(file)
    return str(folder)


@pytest.fixture
def served(tmp_path):
    name = untiled_copy(tmp_path / "model")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", name]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        environment = os.environ | {"HF_HUB_OFFLINE": "1"}
        process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
    try:
        deadline = time.monotonic() + 240
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield OpenAIServer(name, base_url=f"http://127.0.0.1:{port}/v1", api_key=None, concurrency=2)
    finally:
        process.kill()
        process.wait()


@pytest.mark.real_models
def test_text_images_choices_and_token_counts(served):
    def colour(name):
        return Picture(name, lambda: Image.new("RGB", (320, 240), name))

    options = "What colour is the image?\nA. green\nB. blue\nC. red\nAnswer with the letter."
    text, seen, chosen = served.reply(
        [
            Prompt(("What is the capital of France? Answer in one word.",)),
            Prompt(("0.0 s:", colour("red"), "What colour is the image? Answer in one word.")),
            Prompt(("0.0 s:", colour("blue"), options), choices=("A", "B", "C"), max_tokens=1),
        ]
    )
    assert "paris" in text.text.lower()
    assert "red" in seen.text.lower()
    assert chosen.text == "B"
    assert 0 < text.input_tokens < 64 < seen.input_tokens < 200  # an untiled image is 64 tokens
    assert all(reply.output_tokens > 0 for reply in (text, seen, chosen))

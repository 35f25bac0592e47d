"""Time a first, a further and a repeated question beside transformers' own video path, on the same model.

    python benchmarks/first_answer.py VIDEO [--agents witness direct morevqa] [--questions Q1 Q2 Q3 Q4 Q5]

Each agent starts from an empty memory. The models must already be downloaded, and the machine idle.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
QUESTIONS = [
    "What is happening in the scene?",
    "What can be seen at the beginning?",
    "Where does this take place?",
    "What is moving in the middle of the video?",
    "What can be seen at the end?",
]


def peer(video, questions):
    """The model card's recipe, in float32. Prints the clock after each answer."""
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor
    from transformers.video_utils import load_video

    processor = AutoProcessor.from_pretrained(MODEL)

    def fetch_videos(paths, sample_indices_fn):
        """transformers' own PyAV reader, since its default needs torchcodec and a system FFmpeg."""
        frames, metadata = load_video(video, backend="pyav", sample_indices_fn=sample_indices_fn)
        return (frames,), (metadata,)

    processor.video_processor.fetch_videos = fetch_videos
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)
    for question in questions:
        content = [
            {"type": "video", "path": video},
            {"type": "text", "text": f"{question} Answer in one short sentence."},
        ]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        output = model.generate(**inputs, do_sample=False, max_new_tokens=32, use_cache=True)
        print(f"  peer: {inputs['pixel_values'].shape[1]} frames", file=sys.stderr)
        answer = processor.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        print(json.dumps([time.time(), answer]), flush=True)


def library(video, questions):
    from reelqa import Library

    videos = Library(video)
    for question in questions:
        answer = videos.ask(question).answer
        print(json.dumps([time.time(), answer]), flush=True)


def gaps(role, video, questions, environment=None):
    """Seconds to each answer of one process, the first counted from its start."""
    clocks = [time.time()]
    command = [sys.executable, __file__, video, "--as", role, "--questions", *questions]
    for line in subprocess.check_output(command, env=environment, text=True).splitlines():
        clock, answer = json.loads(line)
        clocks.append(clock)
        print(f"  {role}, {clocks[-1] - clocks[-2]:.1f} s: {answer}", file=sys.stderr)
    return [after - before for before, after in itertools.pairwise(clocks)]


def command_seconds(video, question, environment):
    started = time.time()
    command = [sys.executable, "-m", "reelqa", "ask", video, question, "--json"]
    answer = json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))
    print(f"  command, {time.time() - started:.1f} s: {answer['answer']}", file=sys.stderr)
    return time.time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--agents", nargs="+", default=["witness", "direct", "morevqa"])
    parser.add_argument("--questions", nargs="+", default=QUESTIONS)
    parser.add_argument("--as", dest="role", choices=["peer", "library"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    video, questions = arguments.video, arguments.questions
    if arguments.role:
        return {"peer": peer, "library": library}[arguments.role](video, questions)

    whole, loaded = gaps("peer", video, questions[:2])
    print("| | first, whole process | further, loaded | further, new command | repeated, new command |")
    print("| --- | --- | --- | --- | --- |")
    print(f"| transformers | {whole:.1f} s | {loaded:.1f} s | as first | as first |", flush=True)
    for agent in arguments.agents:
        with tempfile.TemporaryDirectory() as home:
            environment = {**os.environ, "REELQA_HOME": home, "REELQA_AGENT": agent}
            first, repeated, further = (command_seconds(video, questions[n], environment) for n in (0, 0, 1))
            warm = statistics.mean(gaps("library", video, questions[2:], environment)[1:])
        pairs = [(first, whole), (warm, loaded), (further, whole), (repeated, whole)]
        cells = " | ".join(f"{ours:.1f} s ({theirs / ours:.1f}x)" for ours, theirs in pairs)
        print(f"| `{agent}` | {cells} |", flush=True)
    return None


if __name__ == "__main__":
    main()

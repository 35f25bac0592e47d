"""Time a first answer on an unseen video beside captioning each of its seconds, on the same model.

    python benchmarks/caption_everything.py VIDEO [--question Q] [--sample N]

The peer is plain transformers in float32: batched, untiled, with no answering step. Its cost is the same for
each frame, so --sample captions N frames from across the video and scales that time to the rest.
"""

import argparse
import os
import tempfile
import time

import av
from first_answer import MODEL, command_seconds

BATCH = 8


def peer_seconds(video, sample):
    started = time.perf_counter()
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    processor = AutoProcessor.from_pretrained(MODEL, do_image_splitting=False, size={"longest_edge": 512})
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)
    images = []
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            if frame.time >= len(images):
                images.append(frame.to_image())
    chosen = [images[n * len(images) // sample] for n in range(sample)] if sample else images
    content = [{"type": "image"}, {"type": "text", "text": "Describe the image in one short sentence."}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    ready = time.perf_counter()
    for start in range(0, len(chosen), BATCH):
        batch = [[image] for image in chosen[start : start + BATCH]]
        inputs = processor(text=[text] * len(batch), images=batch, return_tensors="pt")
        assert inputs["pixel_values"].shape[1] == 1, "the processor tiled a frame"
        model.generate(**inputs, do_sample=False, max_new_tokens=32, use_cache=True)
    return ready - started + (time.perf_counter() - ready) * len(images) / len(chosen), len(images)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("--question", default="What is on the table?")
    parser.add_argument("--sample", type=int)
    arguments = parser.parse_args()
    peer_s, frames = peer_seconds(arguments.video, arguments.sample)
    print(f"Captioning {frames} frames ({arguments.sample or 'all'} timed): {peer_s:.0f} s")
    for agent in ("witness", "direct"):
        with tempfile.TemporaryDirectory() as home:
            environment = {**os.environ, "REELQA_HOME": home, "REELQA_AGENT": agent}
            ours_s = command_seconds(arguments.video, arguments.question, environment)
        print(f"`{agent}`: {ours_s:.1f} s ({peer_s / ours_s:.1f}x)", flush=True)


if __name__ == "__main__":
    main()

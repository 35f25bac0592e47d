"""Frames encoded a second beside float32 transformers, and each model's share of the matrix-multiply rate.

    python benchmarks/encoders.py VIDEO [--frames 8]

Both sides get the same pixels. The peer takes them one at a time or as one batch, whichever is faster.
"""

import argparse
import copy
import tempfile
import time

import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from reelqa import Library
from reelqa.models.local.hardware import choose_hardware
from reelqa.models.local.loading import load_weights, square_pixels
from reelqa.models.protocols import Prompt

HALF = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def timed(work):
    started = time.perf_counter()
    result = work()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return result, time.perf_counter() - started


def matrix_rate(device):
    square = torch.randn(2048, 2048, device=device)
    return 2 * 2048**3 / min(timed(lambda: square @ square)[1] for _ in range(8))


def compare(name, tower, finish, images, hardware, rate):
    """`finish` turns the tower's output into what is stored."""
    exact, ours, side = choose_hardware(precision="float32"), copy.deepcopy(tower), tower.config.image_size
    tower.to(exact.device)
    hardware.place_vision(ours, getattr(ours, "vision_model", ours).encoder)

    def run(model, on, batch, count=None):
        pixels = square_pixels(images[:count], side, HALF, on)
        return torch.cat([finish(model(part)).float() for part in pixels.split(batch)])

    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        run(tower, exact, 1, 1)
    run(ours, hardware, 1, 1)
    wanted, alone_s = timed(lambda: run(tower, exact, 1))
    got, ours_s = timed(lambda: run(ours, hardware, hardware.image_batch))
    peer_s = min(alone_s, timed(lambda: run(tower, exact, len(images)))[1])
    cosines = torch.cosine_similarity(got, wanted, dim=-1).reshape(len(images), -1).mean(1)
    work = counter.get_total_flops() * len(images)
    print(
        f"| {name} | {len(images) / peer_s:.2f} ({work / peer_s / rate:.0%}) "
        f"| {len(images) / ours_s:.2f} ({work / ours_s / rate:.0%}) "
        f"| {peer_s / ours_s:.2f}x | {cosines.min():.4f} |",
        flush=True,
    )


def language_model(model, weights, rate):
    def reply(text, **form):
        return timed(lambda: next(model.reply([Prompt((text,), **form)])))

    reply("Hello", max_tokens=1)
    read, read_s = reply("One more line of words to read. " * 80, choices=("Yes", "No"))
    written, written_s = reply("Tell a long story.", max_tokens=48)
    for name, speed in (("reads", read.input_tokens / read_s), ("writes", written.output_tokens / written_s)):
        print(f"The language model {name} {speed:.0f} tokens a second ({2 * weights * speed / rate:.0%}).")


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("--frames", type=int, default=8)
    arguments, hardware = parser.parse_args(), choose_hardware()
    with tempfile.TemporaryDirectory() as home:
        kit = Library(arguments.video, home=home).kit()
        images = [kit.view.image(frame) for frame in kit.view.uniform(arguments.frames)]
        rate = matrix_rate(hardware.device)
        print(f"{hardware}. In brackets: the share of {rate / 1e9:.0f} GFLOP/s, measured in float32.\n")
        print("| Frames a second | transformers | reelqa | Ratio | Lowest cosine |\n" + "| --- " * 5 + "|")
        siglip = load_weights(transformers.SiglipVisionModel, kit.models.embedder.checkpoint)
        compare("SigLIP2", siglip, lambda output: output.pooler_output, images, hardware, rate)
        vlm = load_weights(transformers.AutoModelForImageTextToText, kit.models.vlm.checkpoint).model
        project = vlm.connector.to(hardware.device)
        compare("SmolVLM2", vlm.vision_model, lambda out: project(out[0].float()), images, hardware, rate)
        print()
        language_model(kit.models.vlm, sum(p.numel() for p in vlm.text_model.layers.parameters()), rate)


if __name__ == "__main__":
    main()

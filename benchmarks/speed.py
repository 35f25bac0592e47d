"""Every speed figure from one command, each beside its peer. Keep the machine idle.

    python benchmarks/speed.py CLIPS [--data DATA] [--only NAME...] [--sample N]

CLIPS is a folder of short videos. The one nearest to 30 s is the short input, and all are joined into the
long ones. DATA, the labelled videos of docs/results.md, adds the indexing figures.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from long_footage import clip_frames, write

from reelqa.video.files import find_videos
from reelqa.video.probe import probe


def joined(clips, minutes, folder):
    path = Path(folder, f"{minutes}-minutes.mp4")
    pieces = (itertools.islice(clip_frames(clip), 600) for clip in itertools.cycle(clips))
    return path if path.exists() else write(path, itertools.chain.from_iterable(pieces), 60 * minutes)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the scripts to run, without .py")
    parser.add_argument("--sample", type=int, default=0, help="see caption_everything.py")
    arguments = parser.parse_args()
    clips = sorted(find_videos(arguments.clips), key=lambda clip: abs(probe(clip).duration_s - 30))
    with tempfile.TemporaryDirectory() as folder:
        # A number stands for a video of that many minutes.
        runs = [
            ("start_up",),
            ("encoders", clips[0]),
            ("first_answer", clips[0]),
            ("caption_everything", 3, f"--sample={arguments.sample}"),
            ("served_run", *clips[:4]),
            ("interfaces", clips[0]),
            ("interfaces", 10),
            *((name,) for name in ("speech", "screen_text", "long_videos", "vector_search")),
        ]
        if data := arguments.data:
            kept = Path(folder, "indexed")
            runs += [
                ("hidden_events", data),
                ("indexing", data, "--keep", kept),
                ("question_time", kept, data),
            ]
        for name, *inputs in runs:
            if name in (arguments.only or [name]):
                inputs = [joined(clips, item, folder) if isinstance(item, int) else item for item in inputs]
                print(f"\n## {name} {' '.join(Path(item).name for item in inputs)}\n", flush=True)
                subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *inputs], check=True)


if __name__ == "__main__":
    main()

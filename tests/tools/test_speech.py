import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import av
import numpy as np
import pytest

from reelqa import Engine
from reelqa.errors import Cancelled
from reelqa.models.protocols import LONGEST_CLIP_S, SAMPLE_RATE, Word
from reelqa.progress import Notice, Progress
from reelqa.tools import has_subtitles, speech, transcribe
from reelqa.video.view import View
from tests.scripted_models import ToneTranscriber, colour_models
from tests.synthetic import scenes, write_video

# Tones of 1.6 s every 2 s, so that some cross the edges of stretches, and then one after a long silence.
WORDS = [(1.2 + 2 * number, 400 + 100 * (number % 20)) for number in range(40)] + [(110, 3000)]
SECONDS = 120


def write_sound(path, sound):
    def add_sound(output, _):
        stream = output.add_stream("pcm_f32le", SAMPLE_RATE, layout="mono")
        for start in range(0, len(sound), SAMPLE_RATE):
            block = sound[None, start : start + SAMPLE_RATE].astype(np.float32)
            frame = av.AudioFrame.from_ndarray(block, format="flt", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            output.mux(stream.encode(frame))

    pictures = scenes(("red", len(sound) / SAMPLE_RATE), fps=1)
    return write_video(path, pictures, fps=1, prepare=add_sound)


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    times = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    sound = np.zeros_like(times)
    for start, pitch in WORDS:
        part = slice(int(start * SAMPLE_RATE), int((start + 1.6) * SAMPLE_RATE))
        sound[part] = 0.5 * np.sin(2 * np.pi * pitch * times[part])
    return write_sound(tmp_path_factory.mktemp("tones") / "tones.mov", sound)


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setattr(speech, "_JOB", replace(speech._JOB, stretch_s=50))
    return Engine(**colour_models())


def assert_all_words(passages):
    assert [each.text for each in passages] == [f"{pitch}." for _, pitch in WORDS]
    assert [each.span[0] for each in passages] == pytest.approx([start for start, _ in WORDS], abs=0.1)


def test_each_word_is_heard_once_at_its_time_and_silence_is_skipped(engine, tones):
    assert_all_words(transcribe(engine.kit(engine.open(tones))))
    lengths_s = [len(clip) / SAMPLE_RATE for clip in engine.models.transcriber.clips]
    assert max(lengths_s) <= LONGEST_CLIP_S and sum(lengths_s) < 85


def test_cancelled_work_continues_and_a_repeat_calls_no_model(engine, tones):
    view, cancel = engine.open(tones), threading.Event()

    def cancel_after_a_stretch(event):
        if isinstance(event, Progress) and event.done:
            cancel.set()

    with pytest.raises(Cancelled):
        transcribe(engine.kit(view, cancel_after_a_stretch, cancel))
    early = transcribe(kit := engine.kit(view), (10, 20))
    assert early and kit.meter.usage.model_calls == 0
    assert_all_words(transcribe(kit))
    assert kit.meter.usage.model_calls > 0
    kit = engine.kit(view)
    assert transcribe(kit, (10, 20)) == early
    assert transcribe(kit, (90, 100)) == [] and kit.meter.usage.model_calls == 0


def test_a_view_hides_speech_even_once_it_is_known(engine, tones):
    view = engine.open(tones)
    transcribe(engine.kit(view))
    heard = transcribe(engine.kit(view.only([(3, 7), (109, 115)])))
    assert [each.text for each in heard] == ["500.", "600.", "3000."]
    for hidden in (view.blind(), view.shuffled(1), View.of_captions("talk", ["a man talks"])):
        assert transcribe(engine.kit(hidden)) == []


def test_a_clip_that_loops_is_heard_again_in_parts(engine, tones, monkeypatch):
    model = engine.models.transcriber
    sound = model.transcribe
    monkeypatch.setattr(
        model,
        "transcribe",
        lambda clips: [None if len(c) > 12 * SAMPLE_RATE else sound([c])[0] for c in clips],
    )
    assert_all_words(transcribe(engine.kit(engine.open(tones))))


def test_a_side_car_is_preferred_and_never_stale(engine, tones, tmp_path):
    events = []
    kit = engine.kit(engine.open(shutil.copy(tones, tmp_path / tones.name)), events.append)
    side_car = tmp_path / "tones.en.srt"
    assert not has_subtitles(kit)
    for name in ("Ann", "Bob"):
        side_car.write_text(
            f"1\n00:00:01,000 --> 00:00:02,000\nDr.\n\n2\n00:00:02,000 --> 00:00:03,000\n{name}."
        )
        assert [(each.span, each.text) for each in transcribe(kit)] == [((1, 3), f"Dr. {name}.")]
    assert has_subtitles(kit) and kit.meter.usage.model_calls == 0
    assert [each.text for each in transcribe(engine.kit(kit.view.only([(0, 2.5)])))] == ["Dr."]
    assert transcribe(engine.kit(kit.view.shuffled(1))) == []
    side_car.write_text("not subtitles")
    assert_all_words(transcribe(kit))
    assert any(isinstance(event, Notice) and side_car.name in event.message for event in events)


def test_a_video_without_sound_needs_no_model(tmp_path):
    engine = Engine(transcriber="hf:no/such-model")
    assert transcribe(engine.kit(engine.open(write_video(tmp_path / "mute.mp4")))) == []


@pytest.mark.real_models
def test_whisper_finds_real_speech_between_music_and_noise(examples, tmp_path, capfd):
    from reelqa.video.sound import read_sound

    engine = Engine(transcriber="hf:openai/whisper-tiny")
    friday = engine.open(examples / "friday.mp4")
    talk = np.concatenate([b[0] for b in read_sound(friday.path, friday.timeline, 0, 6, SAMPLE_RATE, "mono")])
    times = np.arange(20 * SAMPLE_RATE) / SAMPLE_RATE
    tune = 220 * 2 ** (np.array([0, 4, 7, 5, 9, 2])[(times * 2).astype(int) % 6] / 12)
    music = sum(np.sin(2 * np.pi * tune * n * times) / n for n in (1, 1.5, 2, 3)) * 0.1 * (1 - times * 2 % 1)
    noise = np.random.default_rng(0).normal(0, 0.02, len(times))
    path = write_sound(tmp_path / "mix.mov", np.concatenate([music, 0 * times, talk, noise]))
    passages = transcribe(engine.kit(engine.open(path)))
    assert all(39.5 < each.span[0] < each.span[1] < 46.5 for each in passages), passages
    [theft] = [each for each in passages if "stolen" in each.text]
    assert theft.span[1] == pytest.approx(46, abs=0.5)
    assert capfd.readouterr() == ("", "")


@pytest.mark.real_models
def test_voice_detection_leaves_the_thread_count_alone():
    program = (
        "import torch; from reelqa.models.onnx import load_voice_detector; torch.set_num_threads(3); "
        "load_voice_detector(); assert torch.get_num_threads() == 3"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_words_without_full_stops_are_cut_where_a_sentence_opens(tmp_path):
    heard = "we met Anna in Rome The thief escaped through the window Our dog slept"

    class Unpunctuated(ToneTranscriber):
        def transcribe(self, clips):
            return [[Word(n / 5, (n + 1) / 5, f" {word}") for n, word in enumerate(heard.split())]]

    engine = Engine(**colour_models() | {"transcriber": Unpunctuated()})
    kit = engine.kit(engine.open(write_video(tmp_path / "a.mp4", 40, sound_s=(0, 4))))
    assert [len(passage.text.split()) for passage in transcribe(kit)] == [5, 6, 3]

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from scipy import signal, stats

from flowbss import FlowError, FlowWarning
from flowbss.blocks import Chirp, DemoSpeech, DrawFiles, Noise, ReadAudio, Sawtooth, Sine, Square
from flowbss.blocks.sources.demo_speech import FOLDER
from helpers import DATA, needs_data, snr

TIME = np.arange(16_000) / 16_000


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        (Sine(frequency=5, phase=90, amplitude=2, duration=1), 2 * np.cos(10 * np.pi * TIME)),
        (Sawtooth(frequency=3.3, duration=1), signal.sawtooth(6.6 * np.pi * TIME + np.pi)),
        (Square(frequency=3.3, duration=1), signal.square(6.6 * np.pi * TIME)),
        (Chirp(frequency=10, duration=1), signal.chirp(TIME, 10, 1, 2000, phi=-90)),
    ],
)
def test_waves(block, expected):
    np.testing.assert_allclose(block().data[0], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "kurtosis"), [("uniform", -1.2), ("gaussian", 0), ("laplacian", 3)]
)
def test_noise(kind, kurtosis):
    data = Noise(distribution=kind, channels=2, deviation=3)().data
    np.testing.assert_allclose(np.cov(data), 9 * np.eye(2), atol=0.2)
    np.testing.assert_allclose(stats.kurtosis(data, axis=1), kurtosis, atol=0.3)


def test_the_five_voices_are_small_distinct_and_equally_loud():
    voices = DemoSpeech(count=5, rate=8000)()
    assert voices.duration == 10
    np.testing.assert_allclose(np.corrcoef(voices.data), np.eye(5), atol=0.03)
    assert np.ptp(voices.levels) < 0.1
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 1e6


def test_each_seed_draws_other_files():
    draws = [DrawFiles(folder=FOLDER, duration=1)(seed=seed).names for seed in range(8)]
    assert len(set(draws)) > 4
    assert all(first != second for first, second in draws)
    with pytest.raises(FlowError, match="has 5 audio files, not 6"):
        DrawFiles(folder=FOLDER, count=6)()


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_an_excerpt_is_that_part_of_the_whole_file(suffix):
    sf.write(f"a.{suffix}", DemoSpeech()().data.T, 16_000)
    whole = sf.read(f"a.{suffix}")[0].T
    excerpt = ReadAudio(path=f"a.{suffix}", start=0.5, duration=9)()
    np.testing.assert_allclose(excerpt.data, whole[:, 8000:152_000], atol=1e-5)


def test_one_file_a_microphone():
    for name, length, rate in [("a", 80, 8000), ("b", 80, 8000), ("c", 72, 8000), ("d", 80, 9000)]:
        sf.write(f"{name}.wav", np.full(length, ord(name) / 128), rate)
    assert (ReadAudio(path=["b.wav", Path("a.wav")])().data[:, 0] * 128).tolist() == [98, 97]
    with pytest.raises(FlowError, match=r"a.wav has 80 samples .* c.wav has 72"):
        ReadAudio(path=["a.wav", "c.wav"])()
    with pytest.raises(FlowError, match=r"8000 Hz but d\.wav is at 9000 Hz"):
        ReadAudio(path=["a.wav", "d.wav"])()
    with pytest.raises(FlowError, match=r"no samples from 3 s on, as it is 0\.01 s long"):
        ReadAudio(path="a.wav", start=3)()


@needs_data
def test_files_as_recorders_and_editors_write_them():
    paths = [path for path in DATA.glob("formats/*/*") if "licen" not in path.name.lower()]
    assert len(paths) > 40
    for path in paths:
        read = ReadAudio(path=path)()
        if "no_total" in path.name:  # which soundfile cannot read by itself
            assert read.duration > 4
        elif path.suffix in (".mp3", ".opus"):  # two decoders, and two resamplers
            assert snr(read.data, sf.read(path, always_2d=True)[0].T).min() > 20
        else:
            np.testing.assert_allclose(read.data, sf.read(path, always_2d=True)[0].T, atol=1e-6)


@pytest.mark.parametrize("name", ["a.wav", "a.rf64", "a.w64", "a.aiff", "a.au"])
def test_a_file_that_was_cut_off_is_read_with_a_notice(name):
    sf.write(name, np.sin(1000 * TIME), 16_000, "PCM_16")
    whole = ReadAudio(path=name)().data
    Path(name).write_bytes(Path(name).read_bytes()[:-8000])
    with pytest.warns(FlowWarning, match=f"{name} ends at 0.750 s, before its header says"):
        np.testing.assert_array_equal(ReadAudio(path=name)().data, whole[:, :12_000])
    assert ReadAudio(path=name, duration=0.5)().length == 8000  # nothing of that is missing


@pytest.mark.parametrize("size", [0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_from_a_pipe_was_not_cut_off(size):
    sf.write("a.wav", np.sin(1000 * TIME), 16_000, "PCM_16")
    content = Path("a.wav").read_bytes()
    Path("a.wav").write_bytes(content[:40] + size.to_bytes(4, "little") + content[44:])
    assert ReadAudio(path="a.wav")().length == 16_000

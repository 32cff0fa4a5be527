import io
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile as sf

import flowbss
from flowbss.io.pcm import Pcm
from flowbss.recording.layout import Layout
from helpers import room_scene

MIX = np.rint(room_scene(duration=4)["mixture"].data[:, :20_000] * 2**15) / 2**15
RAW = (MIX.T * 2**15).astype("<i2").tobytes()


@pytest.fixture
def stream(cli, monkeypatch, tmp_path):
    """Runs `flowbss stream` between two files, or into `out`: its outcome, and what it wrote."""

    def run(data, *options, out="out.raw"):
        (tmp_path / "in.raw").write_bytes(data)
        (tmp_path / "out.raw").touch()
        with open("in.raw") as source, open(out, "w") as sink, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", source)
            patch.setattr(sys, "stdout", sink)
            outcome = cli("stream", "--rate", 8000, "--channels", 2, *options)
        return outcome, (tmp_path / "out.raw").read_bytes()

    return run


def test_it_writes_what_separate_gives_and_states_the_latency(stream):
    outcome, written = stream(RAW + b"\0\0\0", "--latency", 100)
    assert outcome.status == 0
    assert "2 channels of s16le at 8000 Hz, with a latency of 100 ms (800 samples)" in outcome.err
    assert "dropped the last 3 bytes" in outcome.err
    expected = flowbss.separate(MIX, 8000, method="online", latency_ms=100)
    found = np.frombuffer(written, "<i2").reshape(-1, 2).T
    np.testing.assert_array_equal(found, np.rint(expected * 2**15))


def test_it_logs_the_turns_and_replaces_no_file(stream, tmp_path):
    assert stream(RAW, "--turns", "turns.rttm")[0].status == 0
    live = flowbss.Graph.load("online").stream(8000)
    live.push(MIX)
    live.flush()
    assert (turns := live.ended_turns())
    written = (tmp_path / "turns.rttm").read_text()
    assert [line.split()[3:8] for line in written.splitlines()] == [
        [f"{start:.3f}", f"{stop - start:.3f}", "<NA>", "<NA>", f"source_{source + 1}"]
        for source, start, stop in turns
    ]
    assert "File exists" in stream(RAW, "--turns", "turns.rttm")[0].err
    assert (tmp_path / "turns.rttm").read_text() == written


def test_a_reader_that_leaves_ends_it_quietly(stream):
    reading, writing = os.pipe()
    os.close(reading)
    outcome, _ = stream(RAW, out=writing)
    assert outcome.status == 0
    assert len(outcome.err.splitlines()) == 1


def test_clipping_is_reported(stream, tmp_path):
    (tmp_path / "loud.yaml").write_text(
        "inputs: {mixture: Signal}\n"
        "blocks: {up: {type: gain, in: mixture, db: 20}}\n"
        "outputs: {sources: up}\n"
    )
    samples = np.array([30_000, -30_000, 7, -7], "<i2")
    outcome, written = stream(samples.tobytes(), "--method", "loud.yaml")
    assert np.frombuffer(written, "<i2").tolist() == [32_767, -32_768, 70, -70]
    assert "the output clips" in outcome.err
    assert "clipped 2 samples" in outcome.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--method", "fast"), "`ready`, `stft`"),
        (("--format", "s16"), "did you mean `s16le`"),
        (("--latency", 0), "`latency_ms` must"),
        (("--sources", 3), "cannot give 3 sources"),
        (("--rate", 16), "1000"),
    ],
)
def test_wrong_options_are_refused_before_any_output(stream, options, message):
    outcome, written = stream(RAW, *options)
    assert (outcome.status, written) == (2, b"")
    assert message in outcome.err


@pytest.mark.parametrize("container", ["WAV", "RF64", "AIFF", "FLAC", "OGG", "AU", "CAF"])
def test_a_file_is_not_taken_for_raw_sound(stream, container):
    sf.write(file := io.BytesIO(), MIX.T, 8000, format=container)
    outcome, written = stream(file.getvalue())
    assert (outcome.status, written, "give raw PCM" in outcome.err) == (2, b"", True)


def test_integers_read_as_floats_point_to_the_format(stream):
    outcome, _ = stream(RAW, "--format", "f32le")
    assert (outcome.status, outcome.err.strip()[-14:]) == (2, "check --format")


@pytest.mark.parametrize(
    ("name", "subtype"),
    [("s16le", "PCM_16"), ("s24le", "PCM_24"), ("s32le", "PCM_32"), ("f32le", "FLOAT")],
)
def test_formats_agree_with_libsndfile_however_the_reads_fall(name, subtype):
    raw = io.BytesIO()
    sf.write(raw, np.random.default_rng(0).uniform(-1, 1, (50, 3)), 8000, subtype, "LITTLE", "RAW")
    raw.seek(0)
    expected, _ = sf.read(
        raw, samplerate=8000, channels=3, subtype=subtype, endian="LITTLE", format="RAW"
    )
    raw.seek(0)
    samples = np.hstack(list(Pcm(name).chunks(lambda _: raw.read(7), 3)))
    np.testing.assert_array_equal(samples, expected.T)
    assert Pcm(name).encode(samples) == raw.getvalue()


def test_a_long_file_is_streamed_and_not_cut_into_segments(cli, monkeypatch):
    monkeypatch.setattr(Layout, "suiting", lambda *_: Layout(8000, 1000, 4000, 2))
    sf.write("long.wav", MIX.T, 8000, "FLOAT")
    assert cli("separate", "long.wav", "-o", "out", "--method", "online").status == 0
    found = [sf.read(f"out/source_{n}.wav")[0] for n in (1, 2)]
    np.testing.assert_allclose(found, flowbss.separate(MIX, 8000, method="online"), atol=1e-7)


def streamed(data, *options, **process):
    command = [sys.executable, "-m", "flowbss", "stream", "--rate", "8000", "--channels", "2"]
    return subprocess.run([*command, *options], input=data, stdout=subprocess.PIPE, **process)


@pytest.mark.skipif(os.name == "nt", reason="closes a descriptor between fork and exec")
def test_with_standard_error_closed_only_audio_comes_out():
    data = (room_scene(duration=2)["mixture"].data.T * 2**15).astype("<i2").tobytes()
    assert streamed(data, preexec_fn=lambda: os.close(2)).stdout == streamed(data).stdout


@pytest.mark.parametrize("mask", [-1, 0xFFFFFF])
def test_24_bits_in_four_bytes_are_not_taken_for_three(mask):
    words = (room_scene(duration=2)["mixture"].data.T * 2**23).astype("<i4") & mask
    outcome = streamed(words.tobytes(), "--format", "s24le", stderr=subprocess.PIPE)
    assert (outcome.returncode, outcome.stdout) == (2, b"")
    assert b"S24_3LE" in outcome.stderr

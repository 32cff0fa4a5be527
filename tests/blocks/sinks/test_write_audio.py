import os
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import WriteAudio
from flowbss.io.audio import writing
from helpers import files_in

LOUD = Signal(np.sin(np.arange(4000) / 9) * np.array([[3], [1], [0.1]]), 8000)


def test_float_wav_keeps_any_level():
    WriteAudio(path="a.wav")(LOUD)
    assert sf.info("a.wav").subtype == "FLOAT"
    np.testing.assert_allclose(sf.read("a.wav")[0].T, LOUD.data, atol=1e-6)


@pytest.mark.parametrize(
    ("suffix", "encoding"), [("wav", "pcm16"), ("flac", None), ("aiff", "pcm24")]
)
def test_an_integer_format_gets_one_common_gain_in_place_of_clipping(suffix, encoding):
    with pytest.warns(FlowWarning, match="down by 9.6 dB"):
        WriteAudio(path=f"s{{n}}.{suffix}", encoding=encoding)(LOUD)
    written = [sf.read(f"s{n}.{suffix}")[0] for n in (1, 2, 3)]
    np.testing.assert_allclose(written, LOUD.data * 0.33, atol=1e-4)


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "ogg", "mp3"])
def test_a_stale_source_of_ours_is_removed_but_nobody_elses(suffix):
    quiet = LOUD.with_data(LOUD.data / 10)
    WriteAudio(path=f"s{{n}}.{suffix}")(quiet)
    Path(f"s3.{suffix}").rename(f"s4.{suffix}")  # the user's own now
    with pytest.warns(FlowWarning) as warnings:
        WriteAudio(path=f"s{{n}}.{suffix}")(quiet.with_data(quiet.data[:1]))
    assert files_in() == [f"s1.{suffix}", f"s4.{suffix}"]
    assert f"removed what an earlier run left: s2.{suffix}" in str(warnings[0].message)
    assert f"not from this run, and kept: s4.{suffix}" in str(warnings[1].message)


def test_somebody_elses_file_is_not_replaced():
    sf.write("take.wav", np.zeros(5), 8000)
    with pytest.raises(FlowError, match="flowbss did not write it"):
        WriteAudio(path="take.wav")(LOUD)
    assert sf.info("take.wav").frames == 5


def test_a_long_wav_becomes_rf64(monkeypatch):
    monkeypatch.setattr(writing, "RIFF_LIMIT", 1000)
    WriteAudio(path="a.wav")(LOUD)
    assert (sf.info("a.wav").format, sf.info("a.wav").frames) == ("RF64", 4000)
    with pytest.raises(FlowError, match="AIFF cannot hold"):
        WriteAudio(path="a.aiff")(LOUD)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WriteAudio(path="a.mp3")(LOUD), "MP3 cannot hold 3 channels at 8000 Hz"),
        (lambda: WriteAudio(path="a.wav")(Signal(LOUD.data, 0.5)), "whole number as its rate"),
        (lambda: WriteAudio(path="a.m4a"), "end it in"),
        (lambda: WriteAudio(path="a.flac", encoding="float"), "cannot write float"),
    ],
)
def test_refusals_leave_nothing(call, message):
    with pytest.raises(FlowError, match=message):
        call()
    assert not os.listdir()

"""Scenes and measures that many tests share."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from flowbss import Signal, Spectrogram
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, Istft, ProjectBack
from flowbss.io import manifest

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("FLOWBSS_DATA", "")).resolve()  # now, as tests change the folder

needs_data = pytest.mark.skipif(
    not os.environ.get("FLOWBSS_DATA"),
    reason="needs recordings that do not ship: set FLOWBSS_DATA to their folder",
)


@cache
def room_scene(voices=2, microphones=None, rt60=0.15, rate=8000, duration=6):
    """Synthesised voices in a small room: a dict of `mixture`, `images` and `mixing`."""
    speech = DemoSpeech(count=voices, rate=rate, duration=duration)()
    return DiffuseRoom(rt60=rt60, microphones=microphones).all_outputs(speech)


def sdr_gain(estimate, scene):
    """The mean SDR gain in dB of a Signal, or of a separator's Spectrogram."""
    if isinstance(estimate, Spectrogram):
        estimate = Istft()(ProjectBack()(estimate))
    return BssEval()(estimate, scene["images"]).means["sdr_gain"]


def complex_noise(*shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def conversation(turns, seconds, rate=8000):
    """Dry voices (talkers, samples), each sounding in its list of (start, stop) seconds."""
    voices = DemoSpeech(count=len(turns), rate=rate)().data
    time = np.arange(seconds * rate) / rate
    gates = [
        sum(np.clip(50 * np.minimum(time - start, stop - time), 0, 1) for start, stop in spans)
        for spans in turns
    ]
    return np.array([np.resize(v, len(time)) * g for v, g in zip(voices, gates, strict=True)])


def close_microphones(dry, gains=1, rate=8000):
    """Images (talkers, microphones, samples) of talkers who each have a microphone."""
    talkers = Signal(dry, rate)
    near = DiffuseRoom(rt60=0.15, direct_db=20).all_outputs(talkers)["images"].data
    far = DiffuseRoom(rt60=0.15, direct_db=0).all_outputs(talkers, seed=1)["images"].data
    return np.where(np.eye(len(dry))[..., None], near, 0.12 * far) * np.reshape(gains, (-1, 1))


def files_in(folder="."):
    """The names in a folder, without flowbss's record of what it wrote."""
    return sorted(path.name for path in Path(folder).iterdir() if path.name != manifest.FILE_NAME)


def read_files(*paths):
    """The channels of audio files, stacked: (channels, samples)."""
    return np.vstack([sf.read(path, always_2d=True)[0].T for path in paths])


def snr(estimate, truth):
    """In dB along the last axis, forgiving no change of level or timing."""
    error = np.sum((estimate - truth) ** 2, axis=-1)
    return 10 * np.log10(np.sum(truth**2, axis=-1) / (error + 1e-300))

"""Scenes and measures that many tests share."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from flowbss import Spectrogram
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, Istft, ProjectBack

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT.parent / "shared" / "data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the recordings in ../shared/data")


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

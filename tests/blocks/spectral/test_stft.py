from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import get_window

from flowbss import FlowError, Signal
from flowbss.blocks import Istft, Stft
from flowbss.numerics.stft import Window


def noise(length, rate=16_000, channels=2):
    return Signal(np.random.default_rng(0).normal(size=(channels, length)), rate)


@given(
    st.integers(1, 3000),
    st.integers(4, 600),
    st.floats(0.05, 0.5),
    st.sampled_from(get_args(Window)),
)
def test_the_round_trip_is_exact_for_any_length_size_hop_and_window(length, size, share, window):
    signal = noise(length)
    again = Istft()(Stft(size=size, hop=max(int(size * share), 1), window=window)(signal))
    np.testing.assert_allclose(again.data, signal.data, atol=1e-11)


@pytest.mark.parametrize(("precision", "error"), [("double", 1e-13), ("single", 1e-5)])
def test_the_round_trip_over_many_chunks(precision, error):
    signal = noise(300_001)
    again = Istft()(Stft(size=1000, hop=300, precision=precision)(signal))
    np.testing.assert_allclose(again.data, signal.data, atol=error)


@pytest.mark.parametrize("window", ["hann", "hamming", "blackman"])
def test_a_frame_is_the_transform_of_the_windowed_samples(window):
    signal = noise(1000)
    spectrogram = Stft(size=64, window=window)(signal)
    expected = np.fft.rfft(signal.data[1, 32:96] * get_window(window, 64)) / 8
    np.testing.assert_allclose(spectrogram.data[:, 1, 5], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("block", "rate", "seconds", "size"),
    [
        (Stft(ms=25), 16_000, 1, 400),
        (Stft(ms=25, size=64), 16_000, 1, 64),
        (Stft(), 16_000, 12, 8192),
        (Stft(), 48_000, 12, 24_576),
        (Stft(), 16_000, 3, 4096),
    ],
)
def test_the_frame_length(block, rate, seconds, size):
    assert block(noise(rate * seconds, rate)).framing.size == size


def test_a_transform_that_cannot_fit_in_memory_is_refused_with_its_size():
    with pytest.raises(FlowError, match=r"needs about [\d,.]+ GB of memory"):
        Stft(size=2**20, hop=1)(noise(1000))

from itertools import permutations

import numpy as np
import pytest
from scipy.fft import dct, idct

from flowbss import FlowError, Signal
from flowbss.blocks import Filter, JoinBands, ProjectBack, SplitBands, Stft, Sum, Whiten
from helpers import room_scene, snr

ONES = Signal(np.ones((2, 100)), 8000)


def test_sum_takes_signs():
    a, b, c = (Signal(row, 1) for row in np.random.default_rng(0).standard_normal((3, 2, 9)))
    np.testing.assert_allclose(Sum()(a, b, c).data, a.data + b.data + c.data)
    np.testing.assert_allclose(Sum(signs=[-1, 1, -1])(a, b, c).data, b.data - a.data - c.data)
    with pytest.raises(FlowError, match="has 2 signs for 3 inputs"):
        Sum(signs=[1, -1])(a, b, c)


@pytest.mark.parametrize(
    ("first", "second", "fix"),
    [
        (ONES, Signal(ONES.data, 16000), "`resample`"),
        (ONES, Signal(ONES.data[:, 1:], 8000), "`trim`"),
        (ONES, Signal(ONES.data[0], 8000), "`select_channels`"),
        (Stft(size=16)(ONES), Stft(size=16, window="hamming")(ONES), "frames differ"),
    ],
)
def test_sum_refuses_what_does_not_match(first, second, fix):
    with pytest.raises(FlowError, match=fix):
        Sum()(first, second)


def test_tones_go_to_their_bands_without_delay_and_the_bands_add_up():
    tones = Signal(np.sin(2 * np.pi * np.outer([300, 1000, 3000], np.arange(8000) / 8000)), 8000)
    for data in tones, Stft(size=1024)(tones):
        low, high = SplitBands().all_outputs(data).values()
        np.testing.assert_allclose(Sum()(low, high).data, data.data, atol=1e-12)
        samples = low.data if data is tones else low.to_signal().data
        expected = tones.data * [[0.999], [0.5], [0.001]]
        np.testing.assert_allclose(samples[:, 2000:6000], expected[:, 2000:6000], atol=2e-3)
    with pytest.raises(FlowError, match="give one under 4000"):
        SplitBands(frequency=4000)(tones)


@pytest.mark.parametrize(("length", "frequency"), [(1, 1000), (50, 1000), (9001, 1000), (9001, 5)])
def test_the_low_band_has_the_crossovers_gains_up_to_its_ends(length, frequency):
    noise = np.random.default_rng(0).normal(size=(2, length))
    steep = 1 / (1 + (np.arange(length) / length * 8000 / frequency) ** 16)
    expected = idct(dct(noise) * (0.001 + 0.998 * steep))  # cosines mirror the ends
    low = SplitBands(frequency=frequency)(Signal(noise, 16_000))
    np.testing.assert_allclose(low.data, expected, atol=1e-12)


def test_a_band_of_whitened_spectra_still_knows_its_microphones():
    spectrogram = Stft(size=256)(room_scene()["mixture"])
    images = ProjectBack()(SplitBands()(Whiten()(spectrogram)))
    np.testing.assert_allclose(images.data.sum(1), SplitBands()(spectrogram).data[:, 0], atol=1e-6)


@pytest.mark.parametrize("order", list(permutations(range(3)))[1::2])
def test_three_bands_are_joined_whatever_their_orders(order):
    truth = room_scene(voices=3)["images"].at(0)
    low, rest = SplitBands(frequency=500).all_outputs(truth).values()
    middle, high = SplitBands(frequency=2000).all_outputs(rest).values()
    joined = JoinBands()(low, middle.permute(order), high.permute(order[::-1]))
    assert snr(joined.data, truth.data).min() > 100


def test_steady_sources_are_joined_by_their_overlap_and_bands_apart_by_their_rhythm():
    noise = Signal(np.random.default_rng(0).standard_normal((4, 8000)), 8000, projected=True)
    low, high = SplitBands().all_outputs(noise).values()
    assert snr(JoinBands()(low, high.permute([2, 0, 3, 1])).data, noise.data).min() > 100

    voices = room_scene(voices=3)["images"].at(0)
    low, high = Filter(high=700)(voices), Filter(low=1500)(voices)
    echoes = high.with_data(np.roll(high.data, 200, axis=1))  # so no waveform is shared
    joined = JoinBands()(low, echoes.permute([1, 2, 0]))
    np.testing.assert_allclose(joined.data, low.data + echoes.data)

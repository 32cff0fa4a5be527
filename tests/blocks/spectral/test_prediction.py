import numpy as np
import pytest

from flowbss.blocks.spectral.prediction import ArrayPrediction, CompiledPrediction


def spectra_and_weights(channels, frames):
    rng = np.random.default_rng(0)
    spectra = rng.normal(size=(2, channels, 2 * frames)).view(complex)
    return spectra, 10 ** rng.uniform(-3, 3, (2, frames))


def fitted(kind, spectra, weights, taps=6, delay=2):
    prediction = kind(spectra, taps, delay)
    prediction.fit(weights)
    return prediction


def test_the_plain_form_is_weighted_least_squares():
    spectra, weights = spectra_and_weights(2, 100)
    x, scale = spectra[0].T, np.sqrt(weights[0, :, None])
    past = np.hstack([np.pad(x, ((lag, 0), (0, 0)))[: len(x)] for lag in range(2, 8)])
    expected = x - past @ np.linalg.lstsq(scale * past, scale * x)[0]
    assert np.allclose(fitted(ArrayPrediction, spectra, weights).error()[0].T, expected, atol=1e-7)


@pytest.mark.parametrize(
    ("channels", "frames", "taps", "delay"),
    [(1, 9, 1, 1), (2, 64, 5, 1), (3, 201, 13, 3), (2, 90, 3, 20), (2, 4500, 6, 2)],
)
def test_the_kernels_match_the_plain_form(channels, frames, taps, delay):
    given = *spectra_and_weights(channels, frames), taps, delay
    quick, plain = fitted(CompiledPrediction, *given), fitted(ArrayPrediction, *given)
    assert np.allclose(quick.error(), plain.error(), rtol=0, atol=1e-9)
    assert np.allclose(quick.power(), plain.power(), rtol=0, atol=1e-8)


@pytest.mark.parametrize("kind", [ArrayPrediction, CompiledPrediction])
@pytest.mark.parametrize("copy", [0, 1])
def test_a_dead_or_duplicate_channel_changes_nothing(kind, copy):
    spectra, weights = spectra_and_weights(2, 200)
    more = np.concatenate([spectra, copy * spectra[:, :1]], axis=1)
    error, expected = fitted(kind, more, weights).error(), fitted(kind, spectra, weights).error()
    assert np.allclose(error[:, :2], expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("kind", [ArrayPrediction, CompiledPrediction])
def test_silence_stays_silent(kind):
    assert not fitted(kind, np.zeros((1, 2, 50), complex), np.zeros((1, 50))).error().any()

import numpy as np
import pytest

from flowbss import FlowError
from flowbss.blocks import NaturalGradient, Stft
from flowbss.blocks.frequency.separators import natural_gradient
from flowbss.blocks.frequency.separators.bin_separator import overall_level
from flowbss.blocks.frequency.separators.natural_gradient import (
    GradientLearner,
    input_magnitudes,
    relative_steps,
)
from helpers import complex_noise, room_scene


def identities(spectra):
    bins, channels, _ = spectra.shape
    return np.tile(np.eye(channels, dtype=complex), (bins, 1, 1))


def plain_pass(spectra, steps, influence):
    w = identities(spectra)
    for t in range(spectra.shape[-1]):
        y = w @ spectra[..., t, None]
        outer = (np.tanh(y.real) + 1j * np.tanh(y.imag)) @ y.conj().swapaxes(1, 2)
        step = np.minimum(steps[:, t], 0.5 / np.trace(outer, axis1=1, axis2=2).real)
        change = step[:, None, None] * (w - outer @ w)
        for f in range(1, len(w)):
            change[f] += influence * change[f - 1]
        w = w + change
    return w


@pytest.mark.parametrize(("channels", "influence"), [(2, 0), (3, 0), (2, 0.4), (5, 0.2)])
def test_a_pass_is_the_rule_frame_by_frame(channels, influence, monkeypatch):
    monkeypatch.setattr(natural_gradient, "UPDATES_A_CALL", 500)
    spectra = complex_noise(131, channels, 20)
    spectra[..., 7] *= 100  # loud enough for the step to be cut
    steps = np.random.default_rng(1).uniform(0, 0.02, (131, 20))
    learner = GradientLearner(spectra, steps, identities(spectra), influence)
    learner.step()
    np.testing.assert_allclose(learner.matrices, plain_pass(spectra, steps, influence), atol=1e-4)


def test_a_row_that_hears_nothing_stays_finite():
    spectra = complex_noise(3, 2, 5000)
    spectra[:, 1] = 0
    learner = GradientLearner(spectra, np.full((3, 5000), 0.05), identities(spectra))
    learner.step()
    assert 1e5 < np.abs(learner.matrices).max() < 2e6


def test_diverging_names_the_remedy():
    ica = NaturalGradient(step=0.1, influence=0.99)
    with pytest.raises(FlowError, match="smaller `step` or `influence`"):
        ica(Stft(size=1024)(room_scene()["mixture"]))


def test_the_frame_step_is_the_inverse_of_the_largest_channel():
    spectra = np.array([[[3 + 4j, 0.5, 0.01, 0], [1, -2j, 0.02, 0]]])
    steps = relative_steps(input_magnitudes(spectra), "frame")
    np.testing.assert_allclose(steps, [[0.1 / 5, 0.1 / 2, 1, 0]], rtol=1e-6)


def test_ten_levels_give_steps_from_one_to_a_tenth():
    magnitudes = np.array([0.001, 0.29, 0.31, 1.4, 2.8, 3])[:, None] * [0.5, 1.5]
    expected = np.array([1, 1, 1 / 2, 1 / 5, 1 / 10, 1 / 10])[:, None] * [1, 1]
    np.testing.assert_allclose(relative_steps(magnitudes, "levels"), expected, rtol=1e-6)
    assert (relative_steps(magnitudes, "fixed") == 1).all()


@pytest.mark.parametrize("level", [1e-30, 1, 1e30])
def test_the_overall_level_holds_where_squares_would_not(level):
    spectra = np.full((4, 2, 5), level * 1j, np.complex64)
    assert overall_level(spectra) == pytest.approx(level, rel=1e-5, abs=0)

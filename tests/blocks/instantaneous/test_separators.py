"""What fastica, infomax and sobi all promise, and then what each does on its own."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import flowbss
from flowbss import FlowError, Signal
from flowbss.blocks import (
    AlignPermutations,
    ApplySystem,
    Center,
    DemoSpeech,
    Fastica,
    Infomax,
    Istft,
    SelectChannels,
    Sobi,
    Stft,
)
from flowbss.blocks.metrics.cross_talk import cross_talk_error
from flowbss.errors import FlowWarning
from flowbss.numerics.threads import using_threads
from helpers import room_scene, sdr_gain

MIXING = np.array([[1.0, 0.6, -0.3], [0.5, -1.2, 0.4], [-0.8, 0.7, 0.9]])
each_block = pytest.mark.parametrize("block", [Fastica, Infomax, Sobi])


@cache
def voices():
    data = DemoSpeech(count=3, rate=8000, duration=6)().data
    return data / data.std(axis=1, keepdims=True)


def mixture(mixing=MIXING, offset=0):
    return Signal(mixing @ voices() + offset, 8000)


def error(block, sources, mixing=MIXING):
    """The cross-talk error. Unseparated, it is over 3."""
    found = block(Signal(mixing @ sources, 8000))
    return cross_talk_error(np.abs(found.record.response(2) @ mixing * sources.std(axis=1)))


@pytest.mark.parametrize(
    "block",
    [
        *(
            Fastica(nonlinearity=nonlinearity, approach=approach)
            for nonlinearity in ("tanh", "cube", "gauss")
            for approach in ("symmetric", "deflation")
        ),
        Infomax(),
        Infomax(rule="natural", nonlinearity="logistic"),
        Infomax(rule="plain", nonlinearity="tanh"),
        Sobi(),
    ],
    ids=str,
)
def test_voices_are_separated(block):
    assert error(block, voices()) < 0.2


@each_block
def test_order_and_sign_depend_on_the_sources_alone(block):
    found = block()(mixture())
    weights = found.record.inverse_response(2)
    assert_allclose(weights, MIXING[:, [1, 0, 2]] * [-1, 1, 1], atol=0.05)
    assert_allclose(found.data.std(axis=1), 1)
    assert_allclose(block()(mixture(MIXING[::-1])).data, found.data, atol=0.02)


@each_block
@pytest.mark.parametrize("level", [1e-200, 1e200])
def test_level_and_offset_change_nothing(block, level):
    assert_allclose(
        block()(mixture(level * MIXING, 50 * level)).data, block()(mixture()).data, atol=1e-3
    )


@each_block
def test_threads_change_nothing(block):
    with using_threads(1):
        alone = block()(mixture())
    assert_array_equal(alone.data, block()(mixture()).data)


@each_block
def test_dead_and_dependent_channels_are_reduced_away(block):
    mixing = np.vstack([MIXING, MIXING.sum(axis=0), np.zeros(3)])
    stored = Signal(mixture(mixing, offset=0.1).data.astype(np.float32), 8000)
    with pytest.warns(FlowWarning, match="5 channels have rank 3"):
        found = block()(stored)
    assert cross_talk_error(np.abs(found.record.response(2) @ mixing)) < 0.2
    with pytest.raises(FlowError, match="ask for 3 or fewer"):
        block(sources=4)(stored)


@each_block
def test_one_source_is_the_first_principal_component(block):
    found = block(sources=1)(Signal(MIXING[:, :1] * voices()[0], 8000))
    assert_allclose(found.data[0], voices()[0] - voices()[0].mean(), atol=1e-9)


@each_block
@pytest.mark.parametrize(
    ("data", "message"), [(np.ones((2, 99)), "silent"), (np.eye(99)[:, :2], "transpose")]
)
def test_refusals(block, data, message):
    with pytest.raises(FlowError, match=message):
        block()(Signal(data, 1))


@each_block
def test_only_a_tolerance_warns_of_too_few_iterations(block):
    assert len(block(iterations=2, tolerance=0).all_outputs(mixture())["history"].values) == 2
    with pytest.warns(FlowWarning, match="had not converged"):
        block(iterations=1)(mixture())


@pytest.mark.parametrize("before", [lambda signal: signal, Center()])
def test_the_mean_is_restored_on_request(before):
    signal = mixture(offset=np.array([[3], [-1], [2]]))
    found = Fastica(restore_mean=True)(before(signal))
    assert_allclose(found.data, found.record.response(2) @ signal.data, atol=1e-9)


def test_a_demixing_applies_to_another_signal():
    learned = Fastica().all_outputs(mixture(offset=2))
    part = ApplySystem()(Signal(mixture(offset=2).data[:, :99], 8000), learned["demixing"])
    assert_allclose(part.data, learned["sources"].data[:, :99], atol=1e-9)
    assert_allclose(part.record.inverse_response(2), learned["demixing"].inverse_response(2))


@pytest.mark.parametrize("method", ["fastica", "infomax", "sobi"])
def test_the_methods_give_sources_as_the_first_channel_holds_them(method):
    found = flowbss.separate(mixture().data, 8000, method=method)
    assert np.std(found - MIXING[0, :, None] * voices(), axis=1).max() < 0.04


@pytest.mark.parametrize("nonlinearity", ["tanh", "cube", "gauss"])
def test_fastica_leaves_a_saddle(nonlinearity):
    pair = np.random.default_rng(0).laplace(size=(2, 5000))
    sources = np.hstack([pair, pair[::-1], pair * [[1], [-1]], pair[::-1] * [[1], [-1]]])
    halves = np.array([[1.0, 1], [1, -1]])  # by symmetry, an exact fixed point
    assert error(Fastica(nonlinearity=nonlinearity, saddle_test=False), sources, halves) > 3
    assert error(Fastica(nonlinearity=nonlinearity), sources, halves) < 0.01


@pytest.mark.parametrize(
    "block",
    [Fastica(), Fastica(nonlinearity="cube"), Fastica(nonlinearity="gauss", approach="deflation")],
)
def test_fastica_separates_a_room_bin_by_bin(block):
    scene = room_scene()
    assert sdr_gain(AlignPermutations()(block(Stft(size=2048)(scene["mixture"]))), scene) > 11


def test_fastica_reduces_a_spectrogram_with_a_repeated_channel():
    twice = Signal(room_scene()["mixture"].data[[0, 1, 1]], 8000)
    with pytest.warns(FlowWarning, match="rank 2"):
        assert Fastica(iterations=2, tolerance=0)(Stft(size=512)(twice)).channels == 2


@pytest.mark.parametrize("rule", ["quasi_newton", "natural", "plain"])
def test_only_extended_infomax_finds_flat_sources(rule):
    rng = np.random.default_rng(0)
    sources = np.vstack([rng.uniform(-1, 1, (2, 20_000)), rng.laplace(size=20_000)])
    assert error(Infomax(rule=rule, learning_rate=2e-4), sources) < 0.3
    assert error(Infomax(rule=rule, nonlinearity="tanh", iterations=20, tolerance=0), sources) > 1


def test_the_batch_rules_of_infomax_reach_one_maximum():
    fast, slow = (Infomax(rule=rule)(mixture()) for rule in ("quasi_newton", "natural"))
    assert_allclose(fast.record.response(2), slow.record.response(2), atol=2e-3)


def test_a_diverging_infomax_says_so():
    with pytest.raises(FlowError, match="use a smaller one"):
        Infomax(rule="plain", learning_rate=1, iterations=3)(mixture())


def test_sobi_separates_gaussian_sources_if_their_spectra_differ():
    noise = np.random.default_rng(0).normal(size=(3, 20_000))
    poles = (0.9, 0.2, -0.7)
    coloured = np.array([lfilter([1], [1, -p], n) for p, n in zip(poles, noise, strict=True)])
    assert error(Sobi(lags=[1, 2, 3]), coloured) < 0.15
    with pytest.warns(FlowWarning, match="same spectrum"):
        Sobi()(Signal(MIXING @ noise, 1))
    with pytest.raises(FlowError, match="shorter `lags`"):
        Sobi(lags=[20_000])(Signal(noise, 1))


@each_block
def test_channels_picked_in_a_spectrogram_are_separated(block):
    voices = DemoSpeech(duration=2)()
    spectra = Stft(size=256)(Center()(voices.with_data(MIXING[:, :2] @ voices.data)))
    found = block()(Istft()(SelectChannels(channels=[0, 1])(spectra)))
    assert np.abs(np.corrcoef(found.data, voices.data)[:2, 2:]).max(axis=0).min() > 0.99

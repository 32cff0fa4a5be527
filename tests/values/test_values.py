import numpy as np
import pytest

from flowbss import FlowError, FlowWarning, Matrix, Signal
from flowbss.blocks import (
    AlignPermutations,
    Center,
    Filter,
    Istft,
    PerBinIca,
    ProjectBack,
    Resample,
    Stft,
    Trim,
    Whiten,
)
from helpers import room_scene

rng = np.random.default_rng(0)


def test_data_is_read_only_but_the_callers_array_is_not():
    array = np.zeros((2, 10))
    with pytest.raises(ValueError, match="read-only"):
        Signal(array, 8000).data[0, 0] = 1
    array[0, 0] = 1


@pytest.mark.parametrize(
    ("data", "rate", "message"),
    [
        ([[0, 1], [2, np.nan]], 2, r"channel 1 is nan at sample 1 \(0.500 s\)"),
        ([[0, np.inf]], 2, "channel 0 is inf"),
        (np.zeros((2, 0)), 2, "no samples"),
        (np.zeros((2, 2, 2)), 2, r"\(channels, samples\)"),
        (np.zeros((2, 2), complex), 2, "real numbers"),
        (np.zeros((2, 2)), 0, "rate must be a number above 0"),
    ],
)
def test_a_signal_refuses(data, rate, message):
    with pytest.raises(FlowError, match=message):
        Signal(np.array(data), rate)


def test_neighbouring_matrices_collapse_into_their_product():
    first, second = rng.normal(size=(2, 3, 3))
    result = (
        Signal(rng.normal(size=(3, 50)), 100).transform(first).transform(second).permute([2, 0, 1])
    )
    (step,) = result.record.steps
    assert isinstance(step, Matrix)
    np.testing.assert_allclose(step.weights, (second @ first)[[2, 0, 1]])


def test_the_record_gives_the_value_again_from_its_origin():
    mixture = room_scene()["mixture"]
    mixture = mixture.with_data(mixture.data + 0.5)
    spectra = Whiten()(Stft(size=512)(Whiten()(Center()(mixture))))
    result = Istft()(
        ProjectBack()(AlignPermutations()(PerBinIca(iterations=5, tolerance=0)(spectra)))
    )
    np.testing.assert_allclose(result.record.apply(mixture.data), result.data, atol=1e-10)


def test_other_data_starts_a_new_origin():
    white = Whiten()(Signal(rng.normal(size=(2, 50)), 100))
    assert white.record.steps
    assert not white.with_data(white.data**2).record.steps


def test_the_way_back_from_a_reduction_is_the_regression_not_the_pseudo_inverse():
    mixing = rng.normal(size=(3, 2))
    signal = Signal(mixing @ rng.normal(size=(2, 500)), 100)
    weights = rng.normal(size=(2, 3))
    reduced = signal.transform(weights).transform(rng.normal(size=(2, 2)))
    np.testing.assert_allclose(
        reduced.record.inverse_response(2) @ reduced.data, signal.data, atol=1e-9
    )
    assert not np.allclose(np.linalg.pinv(weights) @ weights @ signal.data, signal.data, atol=0.1)


@pytest.mark.parametrize(
    "change", [Trim(duration=2), Filter(low=20), Resample(rate=4000)], ids=repr
)
def test_a_cut_or_a_filter_keeps_the_way_back_to_the_microphones(change):
    mixture = room_scene()["mixture"]
    found = ProjectBack()(change(Whiten()(mixture)))
    np.testing.assert_allclose(found.data.sum(axis=0), change(mixture).data[0], atol=1e-9)


def test_projecting_back_says_when_it_can_do_nothing():
    mixture = room_scene()["mixture"]
    with pytest.warns(FlowWarning, match="changed nothing"):
        ProjectBack()(mixture)
    with pytest.raises(FlowError, match="already at a microphone"):
        ProjectBack(reference="all")(ProjectBack()(Whiten()(mixture)))


def test_the_record_does_not_share_the_callers_matrix():
    weights = np.eye(2)
    mixed = room_scene()["mixture"].transform(weights)
    weights *= 2
    np.testing.assert_array_equal(mixed.record.response(2), np.eye(2))


@pytest.mark.parametrize("lock_a_view", [False, True])
def test_a_signal_does_not_change_with_its_callers_array(lock_a_view):
    samples = np.ones((2, 5))
    given = samples.view()
    given.flags.writeable = not lock_a_view
    signal = Signal(given, 100)
    samples[:] = 0
    assert signal.data.sum() == 10
    assert np.shares_memory(Signal(signal.data, 100).data, signal.data)

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from flowbss.numerics.alignment import align
from flowbss.numerics.assignment import best_orders


@pytest.mark.parametrize("size", [1, 2, 3, 7, 20])
def test_best_orders_are_the_optimal_assignments(size):
    scores = np.random.default_rng(size).normal(size=(50, size, size))
    expected = [linear_sum_assignment(table, maximize=True)[1] for table in scores]
    np.testing.assert_array_equal(best_orders(scores), expected)


def test_a_tie_keeps_the_order():
    assert best_orders(np.zeros((4, 4))).tolist() == [0, 1, 2, 3]


def shuffled(power, rng):
    shuffle = rng.permuted(np.tile(np.arange(power.shape[1]), (len(power), 1)), axis=1)
    return np.take_along_axis(power, shuffle[..., None], axis=1), shuffle


@pytest.mark.parametrize(("bins", "sources"), [(2, 2), (33, 3), (513, 2), (1025, 4), (257, 12)])
def test_shuffled_bins_come_back_to_one_order(bins, sources):
    rng = np.random.default_rng(0)
    envelopes = rng.lognormal(0, 2, (sources, 200))
    power, shuffle = shuffled(envelopes * rng.exponential(size=(bins, sources, 200)), rng)
    found = np.take_along_axis(shuffle, align(power), axis=1)
    assert np.all(found == found[0])


def test_a_held_note_goes_to_the_source_with_a_spiky_spectrum():
    rng = np.random.default_rng(1)
    power = rng.lognormal(0, 2, (2, 100)) * rng.exponential(size=(2049, 2, 100))
    power[::7, 1] *= 30
    notes = np.arange(40, 2000, 100)
    power[notes, 1] = 1e4 * rng.exponential(size=(len(notes), 100))
    power[notes, 0] = 5 * rng.exponential(size=(len(notes), 100))
    power, shuffle = shuffled(power, rng)
    found = np.take_along_axis(shuffle, align(power), axis=1)
    assert np.all(found[notes] == found[1000])


def test_a_fundamental_goes_to_the_source_that_has_its_harmonics():
    """Each pitch comes and goes by itself, so the rest of the spectrum says nothing of it."""
    rng = np.random.default_rng(2)
    power = rng.lognormal(0, 2, (2, 100)) * rng.exponential(size=(1025, 2, 100))
    pitches = np.array([23, 31, 37, 41, 53, 59, 67, 73])
    melodies = rng.lognormal(0, 3, (len(pitches), 2, 100))
    power[pitches] = melodies
    for harmonic in (2, 3):
        power[harmonic * pitches] += melodies
    power, shuffle = shuffled(power, rng)
    alone, helped = (
        np.take_along_axis(shuffle, align(power, bin_hz=hz), axis=1) for hz in (None, 4)
    )
    assert np.all(helped[pitches] == helped[2 * pitches])
    assert np.any(alone[pitches] != alone[2 * pitches])


@pytest.mark.parametrize("size", [2, 3])
def test_scores_that_are_no_numbers_still_give_an_order(size):
    assert sorted(best_orders(np.full((size, size), np.nan))) == list(range(size))

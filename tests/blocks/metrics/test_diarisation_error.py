from itertools import permutations

import numpy as np
import pytest

from flowbss import Activity, FlowError
from flowbss.blocks import DiarisationError

TRUTH = Activity([[[0, 6]], [[4, 8]]], 12)  # 10 s of talk


def errors(estimate, reference=TRUTH, **parameters):
    return list(DiarisationError(**parameters)(estimate, reference).means.values())


@pytest.mark.parametrize(
    ("turns", "der_missed_false_confused"),
    [
        ([[[4, 8]], [[0, 6]]], [0, 0, 0, 0]),
        ([], [100, 100, 0, 0]),
        ([[[0, 8]]], [40, 20, 0, 20]),
        ([[[0, 6]], [[4, 9.5]]], [15, 0, 15, 0]),
        ([[[0, 1]], [[1, 6]], [[4, 8]]], [10, 0, 0, 10]),
    ],
)
def test_errors_worked_out_by_hand(turns, der_missed_false_confused):
    assert errors(Activity(turns, 12)) == pytest.approx(der_missed_false_confused)


def test_a_collar_forgives_each_side_of_the_references_edges():
    late = Activity([[[0.25, 6.25]], [[3.75, 9]]], 12)
    assert errors(late, collar=0.25) == pytest.approx([100 * 0.75 / 8, 0, 100 * 0.75 / 8, 0])
    with pytest.raises(FlowError, match="no talk outside the `collar`"):
        errors(late, collar=3)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_least_error_over_all_pairings_of_frames(seed):
    true, found = np.random.default_rng(seed).random((2, 4, 60)) < 0.3
    wrong = min(
        np.maximum(true.sum(0), found.sum(0)).sum() - np.sum(true & found[list(order)])
        for order in permutations(range(4))
    )
    estimate, reference = (Activity.from_frames(x, np.arange(60) + 0.5, 60) for x in (found, true))
    assert errors(estimate, reference)[0] == pytest.approx(100 * wrong / true.sum())

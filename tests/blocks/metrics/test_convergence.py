from flowbss.blocks import Convergence
from flowbss.values.scores import History


def test_a_history_becomes_one_row():
    scores = Convergence()(History([0.5, 0.1, 0.002], converged=True))
    assert scores.means == {"iterations": 3, "converged": 1, "last": 0.002}


def test_an_empty_history_has_no_last_value():
    assert Convergence()(History([], converged=False)).means == {"iterations": 0, "converged": 0}

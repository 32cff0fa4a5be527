import numpy as np
import pytest

from flowbss.numerics.low_rank import FLOOR, LowRank


@pytest.mark.parametrize("gains", [None, np.array([[0.8, 0.1, 0.5], [0.2, 0.9, 0.5]])])
def test_fitting_lowers_the_itakura_saito_divergence(gains):
    rng = np.random.default_rng(0)
    power = (rng.gamma(1, size=(2, 60, 2)) @ rng.gamma(0.5, size=(2, 2, 80))).astype(np.float32)
    model, divergences = LowRank((60, 2, 80), 3, rng, gains), []
    for _ in range(150):
        model.fit(power.swapaxes(0, 1))
        modelled = model.source_power(slice(None))
        ratio = power / (
            FLOOR + (modelled if gains is None else np.tensordot(model.gains, modelled, 1))
        )
        divergences.append(np.mean(ratio - np.log(ratio) - 1))
    assert np.all(np.diff(divergences) < 1e-5)
    assert divergences[-1] < 0.01


def test_the_first_update_of_the_bases_is_the_papers():
    rng = np.random.default_rng(0)
    power = rng.exponential(size=(30, 1, 40)).astype(np.float32)
    model = LowRank(power.shape, 2, rng)
    t, v, p = model.bases[0].astype(float), model.activations[0].astype(float), power[:, 0]
    t = t * np.sqrt((p / (t @ v + FLOOR) ** 2) @ v.T / ((1 / (t @ v + FLOOR)) @ v.T))
    v = v * np.sqrt(t.T @ (p / (t @ v + FLOOR) ** 2) / (t.T @ (1 / (t @ v + FLOOR))))
    model.fit(power)
    np.testing.assert_allclose(model.source_power(slice(None))[0], t @ v, rtol=1e-4)

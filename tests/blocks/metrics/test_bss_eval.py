import json

import numpy as np
import pytest
from mir_eval.separation import bss_eval_sources

from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, Filter, Resample, Trim
from flowbss.blocks.metrics.projections import projected
from flowbss.numerics.convolution import correlate
from flowbss.numerics.threads import using_threads

rng = np.random.default_rng(0)
VOICES = DemoSpeech(count=3, rate=8000, duration=2)()


def signal(*channels):
    return Signal(np.array(channels), 8000)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("noise", [1e-2, 1e-4])
def test_it_agrees_with_mir_eval(noise):
    smeared = DiffuseRoom(rt60=0.1).all_outputs(VOICES)["images"].at(0).data
    leaky = (np.eye(3) + 10 * noise * rng.normal(size=(3, 3))) @ smeared
    estimate = (leaky + noise * rng.normal(size=leaky.shape))[[2, 0, 1]]
    with using_threads(1):  # BLAS's own threads would spin against the other tests
        *expected, order = bss_eval_sources(VOICES.data, estimate)
    scores = BssEval()(signal(*estimate), VOICES)
    assert scores["estimate"].tolist() == order.tolist() == [1, 2, 0]
    np.testing.assert_allclose(
        [scores[name] for name in ("sdr", "sir", "sar")], expected, atol=0.01
    )


def test_si_sdr_and_the_gains_follow_their_definitions():
    a, b, _ = VOICES.data
    scores = BssEval()(signal(-3 * (a + 0.1 * b), b), signal(a, b), signal(a + b, b))

    def si_sdr(estimate):
        target = estimate @ a / (a @ a) * a
        return 10 * np.log10(np.sum(target**2) / np.sum((estimate - target) ** 2))

    assert scores["si_sdr"][0] == pytest.approx(si_sdr(a + 0.1 * b))
    assert scores["si_sdr_gain"][0] == pytest.approx(si_sdr(a + 0.1 * b) - si_sdr(a + b))


def test_extremes_have_figures_and_valid_json():
    a, b, _ = VOICES.data
    scores = BssEval()(signal(a, 0 * b), signal(a, b))
    assert scores["sdr"][0] > 90
    assert scores["sdr"][1] == -120
    assert json.loads(json.dumps(scores.to_json(), allow_nan=False))["estimate"] == [0, 1]
    one = BssEval()(signal(b, a + 0.1 * b), signal(a))
    assert (one["estimate"][0], one["sir"][0]) == (1, 120)


def test_references_that_are_narrow_or_alike_are_scored():
    low = Filter(high=500, order=12)(VOICES).data[0]
    scores = BssEval()(signal(low + 1e-3 * rng.normal(size=low.shape), low), signal(low, low))
    assert 10 < scores["sdr"].min() < 40


def test_too_few_estimates_score_the_references_they_fit():
    with pytest.warns(FlowWarning, match="only 1 estimate for 3 references"):
        assert BssEval()(signal(VOICES.data[2]), VOICES)["reference"].tolist() == [2]


@pytest.mark.parametrize(
    ("estimate", "reference", "message"),
    [
        (VOICES, signal(VOICES.data[0], 0 * VOICES.data[0]), "reference 1 is silent"),
        (Trim(duration=1)(VOICES), VOICES, "8000 samples but the reference has 16000"),
        (Resample(rate=4000)(VOICES), VOICES, "4000 Hz but the reference at 8000"),
    ],
)
def test_refusals(estimate, reference, message):
    with pytest.raises(FlowError, match=message):
        BssEval()(estimate, reference)


def test_the_projection_is_the_least_squares_one():
    references, estimates = rng.normal(size=(2, 3, 200)).cumsum(axis=2)
    delayed = np.array([np.pad(r, (k, 69 - k)) for r in references for k in range(70)]).T
    padded = np.pad(estimates, ((0, 0), (0, 69))).T
    expected = np.sum((delayed @ np.linalg.lstsq(delayed, padded)[0]) ** 2, axis=0)
    auto, cross = correlate(references, references, 70), correlate(references, estimates, 70)
    np.testing.assert_allclose(projected(auto, cross), expected, rtol=1e-7)

from pathlib import Path

import numpy as np
import pytest

import flowbss
from flowbss import FlowError, Graph, Signal
from flowbss.blocks import (
    BssEval,
    DemoSpeech,
    FeedbackNetwork,
    FeedforwardNetwork,
    FirMixer,
    OutputSir,
)
from flowbss.blocks.networks.feedback_network import Feedback
from flowbss.errors import FlowWarning
from flowbss.values.filters import as_filters
from flowbss.views.plots.signals import spectrum
from helpers import DATA, ROOT, needs_data

THESIS = [
    ["1 - 0.4z^-25 - 0.2z^-45", "0.4z^-20 - 0.2z^-28 + 0.1z^-36"],
    ["0.3z^-10 + 0.3z^-22 + 0.1z^-34", "1 - 0.3z^-20 + 0.2z^-38"],
]
ECHOES = [[1, "0.5z^-3"], ["-0.4z^-2", 1]]
THREE = [[1, "0.4z^-5", "0.3z^-1"], ["0.3z^-7", 1, "0.4z^-3"], ["-0.4z^-2", "0.3z^-6", 1]]
QUICK = {"taps": 16, "iterations": 12, "step": 3e-4, "tolerance": 0}

both = pytest.mark.parametrize("network", [FeedbackNetwork, FeedforwardNetwork])


def scene(filters, silence=0):
    sources = np.random.default_rng(0).laplace(size=(len(filters), 16_000))
    padded = Signal(np.pad(sources, ((0, 0), (silence, 0))), 8000)
    return FirMixer(filters=filters).all_outputs(padded)


def worst_sir(demixing, mixed):
    return OutputSir()(demixing, mixed["images"])["sir"].min()


def experiment(*files):
    graph = Graph.load(ROOT / "graphs" / "papers" / "thesis_networks.yaml")
    return graph.set("files", list(files) or None).run(keep=["voices", "forward", "back"])


def tilt(signal):
    """How many dB each channel's band of 200 to 800 Hz lies above that of 2 to 3.5 kHz."""
    spectra = [spectrum(signal, channel) for channel in range(signal.channels)]
    return np.array(
        [db[(f > 200) & (f < 800)].mean() - db[(f > 2000) & (f < 3500)].mean() for f, db in spectra]
    )


def check_the_thesis_claims(result):
    assert result["feedback"].means["sdr"] >= 25
    assert result["feedforward_sir"].means["sir"] >= 15
    assert tilt(result["voices"]).min() > 10
    assert np.abs(tilt(result["forward"])).max() < 3
    assert tilt(result["back"]) == pytest.approx(tilt(result["voices"]), abs=2)


def test_both_separate_the_thesis_filters_and_only_feedforward_whitens():
    check_the_thesis_claims(experiment())
    assert Path("spectra.png").exists()


@needs_data
@pytest.mark.parametrize("talkers", [("4680", "5322"), ("5750", "6367"), ("5778", "6147")])
def test_the_same_holds_on_real_speech(talkers):
    files = [str(next((DATA / "speech").glob(f"{talker}-*"))) for talker in talkers]
    check_the_thesis_claims(experiment(*files))


@pytest.mark.parametrize(("method", "least"), [("feedback", 25), ("feedforward", 15)])
def test_a_method_gives_the_sources_as_the_microphone_hears_them(method, least):
    mixed = FirMixer(filters=THESIS).all_outputs(DemoSpeech(rate=8000)())
    mixture = mixed["mixture"].data
    sources = flowbss.separate(mixture, 8000, method=method, iterations=12)
    assert BssEval()(Signal(sources, 8000), mixed["images"]).means["sdr"] >= least
    assert np.std(sources.sum(axis=0) - mixture[0]) < 0.01 * mixture[0].std()


@both
@pytest.mark.parametrize("filters", [ECHOES, THREE, [[1, 0.6], [0.5, 1]]])
def test_echoes_three_sources_and_no_delay_at_all(network, filters):
    mixed = scene(filters)
    assert worst_sir(network(**QUICK)(mixed["mixture"]), mixed) > 20


def test_the_feedback_filters_are_the_cross_paths_negated():
    filters = FeedbackNetwork(**QUICK).all_outputs(scene(ECHOES)["mixture"])["filters"].taps
    ratio, lags = filters[0, 0, 0] / filters[1, 1, 0], np.arange(16)
    np.testing.assert_allclose(filters[0, 1] / ratio, -0.5 * (lags == 3), atol=0.04)
    np.testing.assert_allclose(filters[1, 0] * ratio, 0.4 * (lags == 2), atol=0.04)


@both
def test_the_level_and_offset_of_each_channel_change_nothing(network):
    mixture = scene(ECHOES)["mixture"]
    levels = np.array([[1e-150], [1e150]])
    system = network(**QUICK).all_outputs(Signal((mixture.data + 9) * levels, 8000))["demixing"]
    expected = network(**QUICK)(mixture).data
    np.testing.assert_allclose(system.apply(mixture.data * levels), expected, atol=0.05)


@both
def test_a_long_silence_does_no_harm(network):
    mixed = scene(ECHOES, silence=200_000)
    assert worst_sir(network(**QUICK)(mixed["mixture"]), mixed) > 20


@both
def test_too_large_a_step_recovers_and_says_so(network):
    mixed = scene(ECHOES)
    with pytest.warns(FlowWarning, match="diverged with a `step` of 1"):
        sources = network(taps=16, iterations=40, step=1, tolerance=0)(mixed["mixture"])
    assert worst_sir(sources, mixed) > 20


def test_a_network_that_is_never_stable_stops_with_the_cause(monkeypatch):
    monkeypatch.setattr(Feedback, "stable", False)
    with pytest.raises(FlowError, match="unstable even with a step"):
        FeedbackNetwork(**QUICK)(scene(ECHOES)["mixture"])


@both
def test_a_run_says_whether_it_converged(network):
    mixture = scene(ECHOES)["mixture"]
    assert network(taps=16, iterations=60).all_outputs(mixture)["history"].converged
    with pytest.warns(FlowWarning, match="had not converged"):
        outputs = network(taps=16, iterations=4, step=1e-6).all_outputs(mixture)
    assert not outputs["history"].converged


def test_fewer_sources_use_the_first_channels():
    sources = Signal(np.random.default_rng(0).laplace(size=(2, 16_000)), 8000)
    mixed = FirMixer(filters=[*ECHOES, ["z^-1", "z^-4"]]).all_outputs(sources)
    separated = FeedbackNetwork(sources=2, **QUICK)(mixed["mixture"])
    assert separated.channels == 2
    assert worst_sir(separated, mixed) > 20


@pytest.mark.parametrize(
    ("data", "parameters", "message"),
    [
        (np.eye(2, 500), {}, "too short"),
        (np.eye(2, 5000) * [[1], [0]], {}, "channel 1 is dead"),
        (np.eye(2, 5000), {"sources": 3}, "cannot give 3 sources"),
    ],
)
def test_what_cannot_be_learned_from_is_refused(data, parameters, message):
    with pytest.raises(FlowError, match=message):
        FeedbackNetwork(**parameters)(Signal(data, 8000))


def loop_of_gain(gain, lag):
    taps = np.zeros((2, 2, lag + 1))
    taps[..., 0] = np.diag([2.0, 0.5])
    taps[0, 1, lag], taps[1, 0, 0] = gain, 1
    return Feedback(taps)


@pytest.mark.parametrize("lag", [0, 1, 100])
@pytest.mark.parametrize("gain", [0.95, -0.95, 1.001, 3])
def test_a_loop_is_stable_if_its_gain_is_under_1(gain, lag):
    assert loop_of_gain(gain, lag).stable == (abs(gain) < 1)


def test_the_feedback_recursion_agrees_with_its_response():
    system, samples = loop_of_gain(-0.9, 7), np.random.default_rng(0).normal(size=(2, 9000))
    np.testing.assert_allclose(system.apply(samples), as_filters(system).apply(samples), atol=1e-8)

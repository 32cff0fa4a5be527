from functools import cache

import numpy as np
import pytest

from flowbss import Graph, Separator, SourceModel
from flowbss.authoring import separator
from flowbss.blocks import (
    Auxiva,
    ComplexFastica,
    Davies,
    Fastmnmf,
    Ilrma,
    Istft,
    LearningCurve,
    NaturalGradient,
    PerBinIca,
    ProjectBack,
    Stft,
    Whiten,
)
from flowbss.blocks.frequency.separators.fastmnmf import SpreadLowRank
from flowbss.blocks.frequency.separators.ilrma import LowRank
from flowbss.numerics.low_rank import FLOOR
from helpers import room_scene, sdr_gain

TWELVE = {"iterations": 12, "tolerance": 0}


@cache
def scene(microphones=2):
    return room_scene(microphones=microphones, duration=3)


@cache
def spectra(microphones=2):
    return Whiten()(Stft(size=256, hop=128)(scene(microphones)["mixture"]))


def power_and_log_det(outputs):
    """From a separator's input and output alone: (bins, sources, frames) and log |det W|^2."""
    matrices = outputs["demixing"].response(256) @ spectra().mixing
    return np.abs(matrices @ spectra().data) ** 2, 2 * np.log(np.abs(np.linalg.det(matrices)))


def gauss(power):
    return np.sum(1 + np.log(power.mean(axis=0)).mean(axis=1))


def laplace(power):
    return np.sum(2 + 2 * np.log(np.sqrt(power.mean(axis=0)).mean(axis=1)))


@pytest.mark.parametrize(
    ("block", "cost"),
    [
        (Auxiva(model="gauss", heuristics=False, **TWELVE), gauss),
        (Auxiva(heuristics=False, **TWELVE), laplace),
        (Auxiva(heuristics=False, update="iss", **TWELVE), laplace),
        (PerBinIca(**TWELVE), lambda power: 2 * np.sqrt(power).mean(axis=(0, 2)).sum()),
    ],
)
def test_the_objective_equals_its_equation(block, cost):
    outputs = block.all_outputs(spectra())
    power, log_det = power_and_log_det(outputs)
    assert outputs["objective"].values[-1] == pytest.approx(cost(power) - log_det.mean(), abs=5e-3)


@pytest.mark.parametrize(("block", "model"), [(Ilrma, LowRank), (Fastmnmf, SpreadLowRank)])
def test_a_low_rank_models_objective_is_its_negative_log_likelihood(block, model, monkeypatch):
    models, weights = [], model.weights
    monkeypatch.setattr(model, "weights", lambda self, p: models.append(self) or weights(self, p))
    outputs = block(heuristics=False, **TWELVE).all_outputs(spectra())
    factors, gains = models[0].factors, getattr(models[0], "gains", np.eye(2))
    variance = np.einsum("mn,fnk,nkt->fmt", gains, factors.bases, factors.activations) + FLOOR
    power, log_det = power_and_log_det(outputs)
    expected = (power / variance + np.log(variance)).mean(axis=(0, 2)).sum() - log_det.mean()
    assert outputs["objective"].values[-1] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("block", "microphones"),
    [
        (Auxiva(**TWELVE), 2),
        (Auxiva(model="gauss", update="iss", **TWELVE), 2),
        (Auxiva(sources=2, **TWELVE), 3),
        (Auxiva(sources=2, update="iss", **TWELVE), 3),
        (PerBinIca(**TWELVE), 2),
        (Ilrma(heuristics=False, **TWELVE), 2),
        (Fastmnmf(**TWELVE), 2),
        (NaturalGradient(**TWELVE), 2),
    ],
)
def test_the_objective_falls_in_every_iteration_and_asking_changes_no_result(block, microphones):
    outputs = block.all_outputs(spectra(microphones))
    values = outputs["objective"].values
    assert len(values) == len(outputs["iterates"]) == 12
    assert np.diff(values).max() < 1e-5
    assert values[-1] < values[0] - 0.01
    assert np.array_equal(outputs["sources"], block(spectra(microphones)))


@pytest.mark.parametrize("block", [ComplexFastica, Davies])
def test_a_fixed_point_ends_lower_than_it_began(block):
    values = block(**TWELVE).all_outputs(spectra())["objective"].values
    assert values[-1] < values[0] - 0.005


@pytest.mark.parametrize("block", [Auxiva, Fastmnmf, ComplexFastica])
def test_each_point_of_a_learning_curve_is_the_score_of_a_run_of_that_length(block):
    iterates = block(iterations=4, tolerance=0).all_outputs(spectra())["iterates"]
    curve = LearningCurve(figure="sdr_gain")(iterates, scene()["images"])
    assert curve.measure == "SDR gain (dB)"
    for count in (1, 4):
        sources = Istft()(ProjectBack()(block(iterations=count, tolerance=0)(spectra())))
        assert curve.values[count - 1] == pytest.approx(sdr_gain(sources, scene()), abs=0.01)


def iva_graph(block):
    graph = Graph()
    graph.add_output("sources", graph.add("iva", block, graph.add_input("x", type(spectra()))))
    return graph


def test_a_run_that_does_not_ask_works_out_nothing_and_a_later_one_may_ask(monkeypatch):
    calls, objective = [], separator.objective
    monkeypatch.setattr(separator, "objective", lambda *a: calls.append(1) or objective(*a))
    graph, inputs = iva_graph(Auxiva(**TWELVE)), {"x": spectra()}
    graph.run(inputs)
    Auxiva(**TWELVE)(spectra())
    assert not calls
    for _ in range(2):
        assert len(graph.probe("iva.objective", inputs).values) == len(calls) == 12


def test_a_users_model_has_an_objective_once_it_has_a_cost():
    class Cauchy(SourceModel):
        def weights(self, power):
            return 2 / (1 + power)

    class Heavy(Separator):
        def source_model(self, spectrogram, context):
            return Cauchy()

    graph, inputs = iva_graph(Heavy(**TWELVE)), {"x": spectra()}
    result = graph.run(inputs, keep=["iva.objective"])
    assert result["iva.objective"] is None
    assert "`cost`" in result.notes[0]
    Cauchy.cost = lambda self, power: 2 * np.log1p(power)
    assert np.all(np.diff(graph.probe("iva.objective", inputs).values) < 0)

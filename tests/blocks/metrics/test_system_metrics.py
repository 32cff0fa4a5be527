import numpy as np
import pytest

from flowbss import FlowError, Signal
from flowbss.blocks import (
    Center,
    CrossTalk,
    FirMixer,
    MatrixMixer,
    OutputSir,
    PerformanceMatrix,
    Stft,
)
from flowbss.values.systems import FirMatrix, Matrix

NOISE = np.random.default_rng(0).standard_normal((3, 20_000))
SOURCES = Signal(NOISE / NOISE.std(axis=1, keepdims=True), 8000)
PAIR = Signal(SOURCES.data[:2], 8000)
MIXING = np.array([[2.0, 1.0], [1.0, 1.0]])
LEAK = np.array([[1, 0.1], [-0.4, 2]])


def test_cross_talk_is_equation_5_1():
    scores = CrossTalk()(Matrix(LEAK @ np.linalg.inv(MIXING)), Matrix(MIXING))
    rows, columns = 0.1 + 0.2, 0.4 + 0.05
    assert scores.means == pytest.approx({"cross_talk": rows + columns, "amari": 0.75 / 4})
    assert scores.labels["source_scale"] == ("as mixed",)


@pytest.mark.parametrize(("product", "amari"), [([[0, -3], [0.5, 0]], 0), ([[1, 1], [1, -1]], 1)])
def test_the_amari_index_runs_from_a_scaled_permutation_to_an_even_mix(product, amari):
    assert CrossTalk()(Matrix(np.array(product)), Matrix(np.eye(2)))["amari"] == amari


def test_cross_talk_at_unit_variance_ignores_how_sources_and_mixer_share_the_scale():
    scale = np.array([100.0, 0.5])
    sources = Signal(PAIR.data * scale[:, None], 8000)
    scores = CrossTalk()(Matrix(LEAK), Matrix(np.diag(1 / scale)), sources)
    assert scores["cross_talk"] == pytest.approx(0.75)
    assert scores.labels["source_scale"] == ("unit variance",)


def test_a_separated_value_stands_for_its_record():
    mixed = MatrixMixer(matrix=MIXING.tolist()).all_outputs(PAIR)
    weights = LEAK @ np.linalg.inv(MIXING)
    centred = Center()(mixed["mixture"])
    for value in centred.transform(weights), Stft(size=64)(centred).transform(weights):
        assert CrossTalk()(value, mixed["mixing"])["cross_talk"] == pytest.approx(0.75)


def test_a_result_with_no_linear_record_is_refused_even_once_reordered():
    for value in PAIR, PAIR.permute([1, 0]):
        with pytest.raises(FlowError, match="no linear separator"):
            CrossTalk()(value, Matrix(MIXING))


@pytest.mark.parametrize(
    ("demixing", "sources", "message"),
    [
        (np.eye(3), None, "takes 3 channels but the mixer gives 2"),
        (np.diag([1.0, 0]), None, "output 1 is silent"),
        (np.eye(2), SOURCES, "`sources` has 3 channels"),
    ],
)
def test_cross_talk_says_what_does_not_fit(demixing, sources, message):
    with pytest.raises(FlowError, match=message):
        CrossTalk()(Matrix(demixing), Matrix(MIXING), sources)


def test_output_sir_is_equation_8_with_outputs_paired_to_sources():
    product = np.array([[0.1, 1, 0.1], [0, 0.01, 1], [2, 0.2, 0]])
    mixed = MatrixMixer().all_outputs(SOURCES)
    scores = OutputSir()(Matrix(product @ np.linalg.inv(mixed["mixing"].weights)), mixed["images"])
    assert scores.labels["estimate"] == (2, 0, 1)
    assert scores["sir"] == pytest.approx([20, 10 * np.log10(50), 40], abs=0.1)


def test_output_sir_leaves_the_removed_mean_out_of_each_image():
    mixed = MatrixMixer(matrix=[[1, 0.1], [0.5, 1]]).all_outputs(Signal(PAIR.data + 5, 8000))
    separated = Center()(mixed["mixture"]).transform(np.linalg.inv(mixed["mixing"].weights))
    scores = OutputSir()(separated, mixed["images"])
    assert scores["sir"].tolist() == [120, 120]
    assert scores["input_sir"] == pytest.approx([20, 6.02], abs=0.05)


def test_the_adjugate_leaves_the_determinant_on_the_diagonal_of_the_performance_matrix():
    mixing = FirMixer(filters=[[1, "0.5z^-3"], ["0.4z^-2", 1]]).all_outputs(PAIR)["mixing"]
    adjugate = FirMatrix(mixing.taps * np.array([[1, -1], [-1, 1]])[..., None])
    outputs = PerformanceMatrix().all_outputs(adjugate, mixing)
    system = outputs["system"]
    expected = np.zeros_like(system.taps)
    expected[..., system.delay], expected[..., system.delay + 5] = np.eye(2), -0.2 * np.eye(2)
    np.testing.assert_allclose(system.taps, expected, atol=1e-12)
    assert outputs["gains"]["source_0_db"] == pytest.approx([0, -120])


def test_the_performance_matrix_holds_long_filters_without_wrapping_them():
    echo = FirMatrix(np.exp(-np.arange(6000) / 2000)[None, None])
    system = PerformanceMatrix()(echo, echo)
    whole = np.convolve(echo.taps[0, 0], echo.taps[0, 0])
    np.testing.assert_allclose(system.taps[0, 0, system.delay :][: len(whole)], whole, atol=1e-8)

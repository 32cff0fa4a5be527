import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile as sf
from hypothesis import given
from hypothesis import strategies as st

from flowbss import FlowError, Signal
from flowbss.blocks import AddNoise, DiffuseRoom, FirMixer, MatrixMixer, Room
from flowbss.blocks.mixing.polynomials import taps_of

SOURCES = Signal(np.random.default_rng(0).normal(size=(2, 4000)), 8000)


def test_a_matrix_mixer_gives_the_mixture_the_images_and_the_system():
    matrix = np.array([[2, 1], [1, 1], [0, 3]])
    mixed = MatrixMixer(matrix=matrix).all_outputs(SOURCES)
    np.testing.assert_allclose(mixed["mixture"].data, matrix @ SOURCES.data)
    np.testing.assert_allclose(mixed["images"].data[1, 2], 3 * SOURCES.data[1])
    np.testing.assert_allclose(mixed["mixing"].apply(SOURCES.data), mixed["mixture"].data)
    assert not mixed["mixture"].record.steps
    assert MatrixMixer(microphones=5)(SOURCES).channels == 5


def test_gains_taps_polynomials_and_files_give_the_same_filters():
    sf.write("first.wav", np.array([[1, 0, -0.5], [0, 0.25, 0]]).T, 8000, "FLOAT")
    sf.write("second.wav", np.array([[0.5], [1]]).T, 8000, "FLOAT")
    a, b = SOURCES.data
    expected = [np.convolve(a, [1, 0, -0.5])[:4000] + b / 2, np.convolve(a, [0, 0.25])[:4000] + b]
    for mixer in (
        FirMixer(filters=[["1 - 0.5z^-2", 0.5], [[0, 0.25], "1"]]),
        FirMixer(files=["first.wav", "second.wav"]),
    ):
        np.testing.assert_allclose(mixer(SOURCES).data, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "taps"),
    [
        ("z^-2", [0, 0, 1]),
        ("-.5 + 1e-1 * z**(-1)", [-0.5, 0.1]),
        ("1 \N{MINUS SIGN} 2z^{-1} - Z^-1", [1, -3]),
        ("3z^0", [3]),
    ],
)
def test_polynomials(text, taps):
    assert taps_of(text).tolist() == taps


@pytest.mark.parametrize(
    "text", ["", "1 2", "1 +", "z", "z^2", "0,5z^-1", "z^-99999999", "1e999", "*z^-1"]
)
def test_what_is_not_a_causal_polynomial_is_refused(text):
    with pytest.raises(FlowError):
        taps_of(text)


@given(st.text() | st.text("0123456789.ez^*+-(){} "))
def test_any_text_is_taps_or_a_flow_error(text):
    with suppress(FlowError):
        assert np.isfinite(taps_of(text)).all()


def test_a_matrix_of_the_wrong_shape_is_refused():
    with pytest.raises(FlowError, match="3 columns for 2 sources"):
        MatrixMixer(matrix=[[1, 2, 3]])(SOURCES)
    with pytest.raises(FlowError, match=r"rows of \[1, 2\] entries"):
        MatrixMixer(matrix=[[1, 2], [3]])


def test_noise_is_added_at_the_ratio():
    noise = AddNoise(snr=20)(SOURCES).data - SOURCES.data
    assert 10 * np.log10(SOURCES.data.var() / noise.var()) == pytest.approx(20, abs=0.2)


def reverberation_time(taps):
    """Three times the fall from -10 to -30 dB of the energy still to come."""
    remaining = 10 * np.log10(np.cumsum(taps[::-1] ** 2)[::-1] / np.sum(taps**2) + 1e-30)
    return 3 * np.sum((remaining < -10) & (remaining > -30)) / 8000


def test_the_diffuse_room_has_its_delay_and_reverberation_time():
    taps = DiffuseRoom(rt60=0.4, angles=[0, 90], spacing=0.343).all_outputs(SOURCES)["mixing"].taps
    assert np.diff(taps.argmax(axis=2), axis=0).tolist() == [[0, 8]]
    assert reverberation_time(taps[0, 0]) == pytest.approx(0.4, rel=0.1)


def test_the_simulated_room_follows_its_geometry():
    room = Room(
        size=[5, 4, 3],
        rt60=0.25,
        microphones=[[1, 2, 1.2], [1.686, 2, 1.2]],
        positions=[[2.5, 2, 1.2], [0.5, 2, 1.2]],
    )
    taps = room.all_outputs(SOURCES)["mixing"].taps
    assert np.diff(taps.argmax(axis=2), axis=0).tolist() == [[-16, 16]]
    assert reverberation_time(taps[0, 0]) == pytest.approx(0.25, rel=0.3)


def test_each_seed_is_another_room():
    first, again, other = (Room(rt60=[0.16, 0.2])(SOURCES, seed=seed).data for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other, atol=0.01)


def test_the_room_says_what_it_lacks(monkeypatch):
    with pytest.raises(FlowError, match="outside a room"):
        Room(positions=[[1, 1, 1], [1, 1, 9]])(SOURCES)
    monkeypatch.setitem(sys.modules, "pyroomacoustics", None)
    with pytest.raises(FlowError, match="`rooms` extra"):
        Room()(SOURCES)


def test_parameters_that_cannot_be_met_are_refused():
    with pytest.raises(FlowError, match="2 rows for 4 `microphones`"):
        MatrixMixer(matrix=[[1, 0], [0, 1]], microphones=4)
    with pytest.raises(FlowError, match="under one sample"):
        DiffuseRoom(rt60=1e-7)(SOURCES)

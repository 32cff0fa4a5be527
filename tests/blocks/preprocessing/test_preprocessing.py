import numpy as np
import pytest

from flowbss import FlowError, Signal
from flowbss.blocks import (
    Center,
    Filter,
    Gain,
    Resample,
    SelectChannels,
    Sine,
    Stack,
    Stft,
    Trim,
    Whiten,
)
from flowbss.numerics.linalg import covariance

rng = np.random.default_rng(0)
MIXED = Signal(
    rng.normal(size=(3, 3)) @ rng.normal(size=(3, 4000)) + 2, 1000, names=("a", "b", "c")
)


@pytest.mark.parametrize("form", ["pca", "zca"])
def test_whitening_gives_unit_covariance(form):
    np.testing.assert_allclose(
        np.cov(Whiten(form=form)(MIXED).data, bias=True), np.eye(3), atol=1e-9
    )
    per_bin = covariance(Whiten(form=form)(Stft(size=32)(MIXED)).data)
    np.testing.assert_allclose(per_bin, np.tile(np.eye(3), (17, 1, 1)), atol=1e-9)


def test_zca_is_the_inverse_square_root_and_pca_keeps_the_strongest():
    zca = Whiten(form="zca")(MIXED).record.response(2)
    spread = np.cov(MIXED.data, bias=True)
    np.testing.assert_allclose(zca @ zca, np.linalg.inv(spread), rtol=1e-8)
    kept = Whiten(components=2)(Center()(MIXED))
    lost = Center()(MIXED).data - kept.record.inverse_response(2) @ kept.data
    assert lost.var(axis=1).sum() == pytest.approx(np.linalg.eigvalsh(spread)[0])


def test_centering_keeps_names():
    centred = Center()(MIXED)
    np.testing.assert_allclose(centred.data.mean(axis=1), 0, atol=1e-12)
    assert centred.names == MIXED.names


def test_selecting_trimming_and_stacking():
    picked = SelectChannels(channels=["c", 0])(Trim(start=1, duration=0.5)(MIXED))
    np.testing.assert_array_equal(picked.data, MIXED.data[[2, 0], 1000:1500])
    assert Stack()(picked, picked).names == ("c", "a", "c", "a")


def test_gain():
    np.testing.assert_allclose(Gain(db=[0, 20, -20])(MIXED).data, MIXED.data * [[1], [10], [0.1]])
    np.testing.assert_allclose(Gain(db=-6, normalise=True)(MIXED).levels, -6)


def test_resampling_adds_no_delay():
    resampled = Resample(rate=44_100)(Sine(duration=1)())
    expected = Sine(duration=1, rate=44_100)()
    np.testing.assert_allclose(
        resampled.data[:, 1000:-1000], expected.data[:, 1000:-1000], atol=1e-5
    )


@pytest.mark.parametrize(
    ("band", "kept"), [({"high": 150}, 0), ({"low": 3000}, 2), ({"low": 150, "high": 2500}, 1)]
)
def test_a_filter_keeps_its_band_in_phase(band, kept):
    tones = [Sine(frequency=f, duration=1)().data for f in (40, 700, 7000)]
    filtered = Filter(**band)(Signal(sum(tones), 16_000))
    np.testing.assert_allclose(filtered.data[:, 2000:-2000], tones[kept][:, 2000:-2000], atol=2e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SelectChannels(channels=[3])(MIXED), "count from 0 to 2"),
        (lambda: Stack()(MIXED, Trim(duration=1)(MIXED)), "`trim` them"),
        (lambda: Stack()(MIXED, Sine()()), "`resample` them"),
        (lambda: Gain(db=[1, 2])(MIXED), "2 gains for 3 channels"),
        (lambda: Filter(high=500)(MIXED), "half the rate"),
        (lambda: Filter(), "needs `low`, `high` or both"),
        (lambda: Whiten(components=4)(MIXED), "4 sources from 3 channels"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(FlowError, match=message):
        call()

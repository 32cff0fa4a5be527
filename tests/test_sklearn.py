import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from flowbss import FlowError, Signal
from flowbss.sklearn import Separation
from helpers import room_scene, sdr_gain, snr

SOURCES = np.random.default_rng(0).laplace(size=(6000, 3))
MIXING = np.array([[1, 0.5, 0.3], [0.4, 1, 0.2], [0.3, 0.6, 1], [0.5, 0.5, -0.5]])
X = SOURCES @ MIXING.T + [10, 20, 30, 40]


def likeness(estimates, sources):
    return np.abs(np.corrcoef(estimates.T, sources.T)[:3, 3:]).max(axis=0).min()


def test_in_a_pipeline_it_separates_new_rows_and_goes_back():
    pipeline = make_pipeline(StandardScaler(), Separation("infomax", rate=250))
    pipeline = pickle.loads(pickle.dumps(clone(pipeline).fit(X[:4000, :3])))
    estimates = pipeline.transform(X[4000:, :3])
    assert likeness(estimates, SOURCES[4000:]) > 0.995
    assert_allclose(pipeline.transform(X[4000:4001, :3]), estimates[:1])
    assert_allclose(pipeline.inverse_transform(estimates), X[4000:, :3])
    assert list(pipeline.get_feature_names_out()) == [f"separation{n}" for n in range(3)]


def test_with_fewer_sources_than_channels_a_source_can_be_left_out():
    noisy = X + np.random.default_rng(1).normal(scale=1e-3, size=X.shape)
    separation = Separation(sources=3)
    estimates = separation.fit_transform(noisy)
    assert estimates.shape == (6000, 3)
    estimates[:, np.abs(SOURCES[:, 1] @ estimates / estimates.std(axis=0)).argmax()] = 0
    without = X - np.outer(SOURCES[:, 1], MIXING[:, 1])
    assert np.std(separation.inverse_transform(estimates) - without) < 0.05


def test_it_separates_a_room_and_gives_the_microphones_back():
    scene = room_scene()
    mixture = scene["mixture"].data
    separation = Separation("fdica", rate=8000, params={"fft_size": 1024})
    sources = separation.fit_transform(mixture.T)
    assert sdr_gain(Signal(sources.T, 8000), scene) > 8
    assert snr(separation.inverse_transform(sources).T, mixture).min() > 15


def test_mistakes_are_named():
    with pytest.raises(NotFittedError):
        Separation().transform(X)
    with pytest.raises(FlowError, match="`rate`"):
        Separation("auxiva").fit(X)
    fitted = Separation().fit(X[:, :3])
    with pytest.raises(ValueError, match="expecting 3 features"):
        fitted.transform(X)
    with pytest.raises(FlowError, match="3 sources"):
        fitted.inverse_transform(X)


def test_without_scikit_learn_it_says_how_to_get_it():
    script = "import sys; sys.modules['sklearn'] = None; import flowbss.sklearn"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "its `sklearn` extra" in error.splitlines()[-1]


def test_a_transposed_x_is_told_scikit_learns_order_and_not_ours():
    with pytest.raises(FlowError, match=r"X is \(samples, channels\), not \(4, 6000\)"):
        Separation().fit(X.T)

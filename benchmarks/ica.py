"""The peers of `fastica` and `infomax`, (channels, samples) in and out, and the losses they share.

Each peer has the quickest settings that we found to reach our loss, to about six decimals.
"""

import numpy as np

from flowbss import blocks


def scikit_learn(x):
    from sklearn.decomposition import FastICA

    return FastICA(whiten_solver="eigh", random_state=0).fit_transform(x.T).T


def picard(x):
    from picard import picard

    return picard(x, ortho=False, extended=True, fastica_it=5, tol=1e-4, random_state=0)[2]


def mne(x):
    from mne.preprocessing import infomax

    x = x - x.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(x @ x.T / x.shape[1])
    white = x.T @ (axes / np.sqrt(variances))  # it expects whitened (samples, channels)
    return infomax(white, extended=True, w_change=1e-6, rng=0, verbose="error") @ white.T


def contrast(sources):
    """The mean log cosh less log |det W|, for each output at unit variance."""
    y = _standard(sources)
    return np.mean(_log_cosh(y)) - _log_det(y)


def negative_likelihood(sources):
    """Of extended infomax's peaked density, exp(-y^2 / 2) / cosh y, at the best scales."""
    y = _standard(sources)
    for _ in range(6):  # Newton's steps on the scales
        tanh, squares = np.tanh(y), y * y
        slope = np.mean(squares + tanh * y, axis=1, keepdims=True) - 1
        y *= 1 - slope / (np.mean(squares * (2 - tanh**2), axis=1, keepdims=True) + 1)
    return np.mean(y * y / 2 + _log_cosh(y)) - _log_det(y)


def _standard(sources):
    y = sources - sources.mean(axis=1, keepdims=True)
    return y / y.std(axis=1, keepdims=True)


def _log_cosh(y):
    return np.logaddexp(y, -y) - np.log(2)


def _log_det(y):
    """log |det W| for each source, where W gives y from whitened data."""
    return np.linalg.slogdet(y @ y.T / y.shape[1])[1] / (2 * len(y))


METHODS = {
    "fastica": (blocks.Fastica(), [scikit_learn], contrast),
    "infomax": (blocks.Infomax(), [picard, mne], negative_likelihood),
}

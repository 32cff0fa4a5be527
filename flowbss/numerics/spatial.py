"""The spatial update that the spectral separators share.

AuxIVA, per-bin ICA, ILRMA and FastMNMF all lower the same majoriser in each bin,

    sum over n of w_n^H V_n w_n - log |det W|^2,   V_n = mean over frames of weight_n x x^H,

and differ only in how their source model turns the outputs' power into the weights.
`spatial_arrays.py` has the equations, and `spatial_compiled.py` their quick form for a CPU.
"""

from abc import ABC, abstractmethod
from typing import Literal, cast

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.numerics.linalg import adjoint

Update = Literal["ip", "iss"]

POWER_FLOOR = 1e-8  # outputs have a power near 1, so this is 80 dB down
LOADING = 1e-6  # of a covariance's diagonal: above float32 rounding, and moves no fixed point
SILENT = 1e-30  # a channel whose level, or an output whose weighted power, is less is left alone


class SourceModel(ABC):
    """What a separator believes about its sources: a rule from output power to weights.

    One that needs only the power's sum over the bins can set `votes` (bins,), the weight of each
    bin. It is then given that sum as its only bin, which is quicker.

    A separator checks and rescales the weights, unless the model says that it is `calibrated`:
    its weights are finite, rightly shaped, and keep the outputs' power near 1 by themselves.
    """

    votes: Array | None = None
    bin_weights: Array | None = None  # without `votes`, each bin's weight in the objective
    calibrated = False

    @abstractmethod
    def weights(self, power: Array) -> Array:
        """Positive weights for the next update: the inverse of each output's expected power.

        `power` is |y|^2 in float32, (bins, sources, frames), and must not be changed. The result
        has the same shape, or (sources, frames) if all bins share it.
        """

    def cost(self, power: Array) -> Array | None:
        """The negative log-likelihood of `power`, shaped as the weights, which are its slope.

        It is asked for after an update, and only in a run that reads the separator's `objective`.
        """
        return None


class Laplace(SourceModel):
    """weight = 1 / |y|: the auxiliary-function rule (Ono and Miyabe 2010) for a Laplace density."""

    calibrated = True

    def weights(self, power: Array) -> Array:
        return cast(Array, 1 / np.sqrt(power + POWER_FLOOR))

    def cost(self, power: Array) -> Array:
        return 2 * np.sqrt(power + POWER_FLOOR)


def gaussian_cost(power: Array, weights: Array) -> Array:
    """p / r + log r, for outputs of the variance r = 1 / `weights`."""
    return cast(Array, power * weights - np.log(weights))


class Demixer(ABC):
    """A demixing matrix for each bin of some spectra (bins, channels, frames), being learned.

    It starts from the channels as they are, at unit power. Outputs beyond the first `sources`
    take up what is left as a stationary Gaussian background (OverIVA: Scheibler and Ono 2019).
    `power` is |y|^2, (bins, sources, frames). Given `bin_weights` (a SourceModel's `votes`), it is
    the weighted sum over the bins, (1, sources, frames). The next update may overwrite it.
    """

    sources: int
    power: Array

    @property
    @abstractmethod
    def matrices(self) -> Array:
        """(bins, channels, channels), on the host."""

    @abstractmethod
    def update(self, weights: Array) -> float:
        """Take one step, and return its size: how much it mixed the outputs, from 0 to 1."""

    @abstractmethod
    def update_by_laplace(self, steps: int) -> Array:
        """Take `steps` with the weights of `Laplace`, and return their sizes."""


def objective(demixer: Demixer, model: SourceModel, covariances: Array) -> float | None:
    """The mean over bins and frames of the outputs' costs, less that of log |det W|^2.

    The background costs its power, which the `covariances` of the demixer's spectra give.
    """
    if (cost := model.cost(demixer.power)) is None:
        return None
    matrices, cost = demixer.matrices, on_host(cost)
    rest = matrices[:, demixer.sources :]
    of_bins = (
        cost.mean(axis=-1, dtype=float).sum(axis=-1)
        + np.einsum("fnn->f", rest @ covariances @ adjoint(rest)).real
        - 2 * np.linalg.slogdet(matrices)[1]
    )
    shares = model.bin_weights if model.votes is None else model.votes
    return float(np.average(of_bins, weights=None if shares is None else on_host(shares)))

"""Any method as a scikit-learn transformer. This is the only module that needs scikit-learn."""

# ruff: noqa: N803  # scikit-learn's own name is `X`

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from flowbss.authoring.run import Run
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.recording.arrays import ArrayRecording
from flowbss.recording.demixing import demixed
from flowbss.recording.driver import separate_piecewise
from flowbss.recording.linear_stages import fitted
from flowbss.recording.methods import Method, configured
from flowbss.values.signals import Signal
from flowbss.values.systems import LinearSystem, Matrix

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "flowbss.sklearn needs scikit-learn 1.6 or later: install flowbss with its `sklearn` extra"
    ) from error

WITHOUT_DELAYS = ("fastica", "infomax", "sobi")  # methods to which the rate means nothing
SENSOR_RATE = 1000.0  # for those methods, where none is given: too low to pass for audio


class Separation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns a method's linear demixer from `X` (samples, channels), whose rows are in time order.

    `method`, `sources` and `seed` are as in `flowbss.separate`, and `params` sets the method's
    others. Once fitted, it has the channels' `mean_`, and the systems `demixing_` and `mixing_`.
    """

    def __init__(
        self,
        method: Method = "fastica",
        *,
        rate: float | None = None,
        sources: int | None = None,
        params: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.rate = rate
        self.sources = sources
        self.params = params
        self.seed = seed

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Separate `X`, and keep the last linear stage that gave its sources."""
        if self.rate is None and self.method not in WITHOUT_DELAYS:
            raise FlowError("this method needs the `rate` of X, in samples a second")
        samples = validate_data(self, X, dtype=float, ensure_min_features=2, ensure_min_samples=2).T
        if len(samples) > samples.shape[1]:
            raise FlowError(f"X is (samples, channels), not {samples.T.shape}: pass its transpose")
        rate = SENSOR_RATE if self.rate is None else self.rate
        graph = configured(self.method, self.sources, False, self.params or {})
        with Run(seed=self.seed) as run:
            self._demixer = separate_piecewise(graph, ArrayRecording(samples, rate), run).demixer()
            self.mean_: Array = samples.mean(axis=1)
            self.demixing_: LinearSystem = self._demixer.system
            self.mixing_ = self._inverse(samples, rate)
        self._n_features_out = self.demixing_.shape[0]
        return self

    def transform(self, X: ArrayLike) -> Array:
        """The sources of `X`, (samples, sources), each as the first channel picks it up."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=float, reset=False).T
        return demixed(self._demixer, self.mean_, samples).T

    def inverse_transform(self, X: ArrayLike) -> Array:
        """What the channels hold of the sources `X`. Set a column to 0 to leave that source out."""
        check_is_fitted(self)
        sources = check_array(X, dtype=float).T
        if len(sources) != self._n_features_out:
            expected = counted(self._n_features_out, "source")
            raise FlowError(f"X must have a column for each of {expected}, not {len(sources)}")
        return np.asarray(self.mixing_.apply(sources).T + self.mean_)

    def _inverse(self, samples: Array, rate: float) -> LinearSystem:
        """The least-squares mixing of the sources, which also holds if they are fewer."""
        sources, centred = demixed(self._demixer, self.mean_, samples), samples.T - self.mean_
        if self.demixing_.instantaneous:
            return Matrix(np.linalg.lstsq(sources.T, centred)[0].T)
        return fitted(Signal(sources, rate), Signal(centred.T, rate))[0]

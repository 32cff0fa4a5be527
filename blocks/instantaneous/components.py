"""What the instantaneous separators share: whitening before them, and order and sign after."""

from typing import Generic, NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_source_count
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.linalg import nearest_whitening, principal_axes, regression
from flowbss.numerics.threads import map_chunks
from flowbss.values.ownership import sealed
from flowbss.values.scores import History
from flowbss.values.signals import Signal, SignalOrSpectrogram
from flowbss.values.systems import Chain, LinearSystem, Matrix, Offset

RANK_FLOOR = 1e-12  # of the largest variance: a hundred times what storing as float32 adds


class Components(NamedTuple, Generic[SignalOrSpectrogram]):
    """The sources, the whole system that gives them from the origin, and how it was learned."""

    sources: SignalOrSpectrogram
    demixing: LinearSystem
    history: History


class Instantaneous(Block):
    """The parameters of every block that learns one demixing matrix."""

    sources: int | None = Field(
        None,
        ge=1,
        description="How many sources to find, in the strongest principal components; null gives "
        "as many as there are independent channels.",
    )
    restore_mean: bool = Field(
        False, description="Give each source of a Signal its share of the channels' means back."
    )


class Whitened:
    """A signal centred and whitened: `data` (sources, samples) in float32.

    With nothing left out, `data` is as near the signal's own channels as white data can be, so a
    separator that starts from the identity goes on from the separator before it.
    """

    def __init__(self, signal: Signal, sources: int | None, context: Context) -> None:
        samples, (channels, length) = signal.data, signal.data.shape
        check_source_count(sources, channels)
        if length <= 2 * channels:
            raise FlowError(
                f"{counted(length, 'sample')} are too few for {counted(channels, 'channel')}: "
                "give a longer signal, or its transpose if it is not (channels, samples)"
            )
        self._signal = signal
        means, peaks = means_and_peaks(samples)
        if not peaks.any():
            raise FlowError("the signal is silent: check that it is the right one")
        # Scaled by their peaks, channels of any level have squares that fit a float.
        gains = np.divide(1, peaks, out=np.zeros_like(peaks), where=peaks > 0)

        def products(part: slice) -> Array:
            scaled = samples[:, part] - means[:, None]
            scaled *= gains[:, None]
            return np.asarray(scaled @ scaled.T)

        covariances = np.sum(map_chunks(products, length, channels), axis=0) / length
        deviations = np.where(peaks > 0, np.sqrt(covariances.diagonal()), 1)
        correlations = covariances / np.outer(deviations, deviations)
        count = usable_count(correlations, sources, context)
        matrix = nearest_whitening(correlations, count)
        self._means, self._matrix = means, matrix * (gains / deviations)
        self._dewhitening = (peaks * deviations)[:, None] * regression(matrix, correlations)
        self.data = centred_product(self._matrix, samples, means, np.float32)

    def components(self, demixing: Array, restore_mean: bool) -> Signal:
        """The signal through a matrix learned on `data`, in a stable order and sign.

        Each source has unit variance. The one that the origin's channels hold most of comes
        first, and each has the sign that it has on the channel where it is strongest.
        """
        signal = self._signal
        demixing = demixing / np.linalg.norm(demixing, axis=1, keepdims=True)
        mixing = self._dewhitening @ np.linalg.inv(demixing)
        # By frequency after filters, or after a reduction of spectra.
        origin = signal.record.inverse_response(2)
        at_origin = origin @ mixing if origin.ndim == 2 else mixing
        at_origin = at_origin / np.abs(at_origin).max()
        order = np.argsort(-np.sum(at_origin**2, axis=0), kind="stable")
        signs = np.sign(at_origin[np.abs(at_origin).argmax(axis=0), np.arange(len(order))])
        weights = (signs[:, None] * demixing @ self._matrix)[order]
        means = self._means
        if restore_mean:  # Bendermel 2017, eq. 3.8: also what earlier blocks took away
            means = signal.record.apply(np.zeros((signal.record.inputs, 1)))[:, 0]
        steps = Offset(means), Matrix(weights, regression=(mixing * signs)[:, order])
        record = signal.record.then(Chain(signal.channels, steps=steps))
        return Signal(
            sealed(centred_product(weights, signal.data, means)), signal.rate, record=record
        )


def centred_product(matrix: Array, samples: Array, means: Array, dtype: type = float) -> Array:
    """matrix (samples - means), without a centred copy of the whole signal."""
    product: Array = np.empty((len(matrix), samples.shape[1]), dtype)

    def multiply(part: slice) -> None:
        np.matmul(matrix, samples[:, part] - means[:, None], out=product[:, part])

    map_chunks(multiply, samples.shape[1], len(samples))
    return product


def means_and_peaks(samples: Array) -> tuple[Array, Array]:
    """Each channel's mean, and the distance from its lowest sample to its highest."""
    parts = map_chunks(
        lambda rows: (samples[rows].mean(axis=1), np.ptp(samples[rows], axis=1)), *samples.shape
    )
    means, peaks = np.concatenate(parts, axis=1)
    return means, peaks


def usable_count(correlations: Array, sources: int | None, context: Context) -> int:
    """How many sources to find in channels with these `correlations` (channels, channels)."""
    variances, _ = principal_axes(correlations)
    rank = int(np.sum(variances > RANK_FLOOR * variances[0]))
    cause = (
        f"the {len(variances)} channels have rank {rank} (some are dead, or mixes of the others)"
    )
    if sources and sources > rank:
        raise FlowError(f"cannot give {sources} sources, as {cause}: ask for {rank} or fewer")
    if not sources and rank < len(variances):
        context.warn(f"{cause}, so it gives {counted(rank, 'source')}")
    return sources or rank

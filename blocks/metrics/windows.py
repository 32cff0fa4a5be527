"""The images form of BSS Eval window by window: its version 4 (Stöter, Liutkus and Ito 2018)."""

import numpy as np

from flowbss.blocks.metrics.decibels import decibels
from flowbss.blocks.metrics.projections import RIDGE
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.convolution import convolve, correlate
from flowbss.numerics.memory import require_memory


def window_medians(
    references: Array, rows: Array, estimates: Array, taps: int, size: int
) -> dict[str, Array]:
    """Each figure's median over windows of `size` samples, where `estimates[n]` is of `rows[n]`.

    Signals are (count, microphones, samples). The filters are fitted to the whole signal, and then
    applied to each window alone. A window in which a reference is silent has no figures.
    """
    _, width, length = references.shape
    pairs = zip(references[rows], estimates, strict=True)
    own_filters = [_fitted(reference, estimate, taps) for reference, estimate in pairs]
    all_filters = _fitted(references.reshape(-1, length), estimates.reshape(-1, length), taps)
    ringing, windows = ((0, 0), (0, 0), (0, taps - 1)), []
    for start in range(0, length - size + 1, size):
        window, found = (
            np.pad(s[..., start : start + size], ringing) for s in (references, estimates)
        )
        if not window.any(axis=(1, 2)).all():
            continue
        true = window[rows]
        own = np.array(list(map(convolve, own_filters, true)))
        everything = convolve(all_filters, window.reshape(len(window) * width, -1)).reshape(
            own.shape
        )
        parts = {
            "sdr": (true, found - true),
            "isr": (true, own - true),
            "sir": (own, everything - own),
            "sar": (everything, found - everything),
        }
        windows.append({k: decibels(*np.sum(np.square(v), axis=(2, 3))) for k, v in parts.items()})
    if not windows:
        raise FlowError("there is no window in which every reference sounds: make it longer")
    return {name: np.median([each[name] for each in windows], axis=0) for name in windows[0]}


def _fitted(inputs: Array, outputs: Array, taps: int) -> Array:
    """The filters (outputs, inputs, taps) that best give `outputs` from `inputs`."""
    order = len(inputs) * taps
    require_memory(3 * 8 * order**2, "fitting the filters")
    ahead = correlate(inputs, inputs, taps)
    by_lag = np.concatenate([ahead.swapaxes(0, 1)[..., :0:-1], ahead], axis=2)
    lags = np.subtract.outer(np.arange(taps), np.arange(taps)) + taps - 1
    gram = by_lag[..., lags].swapaxes(1, 2).reshape(order, order)
    gram[np.diag_indices(order)] += RIDGE * gram.max()
    cross = correlate(inputs, outputs, taps).swapaxes(1, 2).reshape(order, -1)
    return np.asarray(np.linalg.solve(gram, cross).T.reshape(len(outputs), len(inputs), taps))

"""What both forms of BSS Eval stand on: projections on delayed copies of the references."""

from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.values.signals import Signal

RIDGE = 1e-14  # keeps the projection defined when the references leave a band empty
RIDGES = RIDGE * 100.0 ** np.arange(8)  # tried in turn, until the Gram matrix is positive definite
LAGS_A_CALL = 64  # so that Ctrl-C is heard

Taps = Annotated[
    int, Field(ge=1, le=4096, description="The length of the filter that is forgiven on a source.")
]


def microphones_of(signal: Signal, role: str, reference: Signal) -> int:
    """At how many each source is, a mixture being one source. Raises unless it fits `reference`."""
    if signal.rate != reference.rate:
        raise FlowError(
            f"the {role} is at {signal.rate:g} Hz but the reference at {reference.rate:g} Hz: "
            "resample one of them"
        )
    if signal.length != reference.length:
        raise FlowError(
            f"the {role} has {signal.length} samples but the reference has "
            f"{reference.length}: trim them to one length"
        )
    return signal.channels if role == "mixture" else signal.channels_per_source


def check_references(references: Array, estimates: int, context: Context) -> None:
    """Refuse a silent one among `references` (sources, ...), and warn of too few estimates."""
    count = len(references)
    if (silent := np.flatnonzero(~references.reshape(count, -1).any(axis=1))).size:
        raise FlowError(f"reference {silent[0]} is silent, so nothing can be scored against it")
    if estimates < count:
        context.warn(f"only {counted(estimates, 'estimate')} for {count} references")


def projected(auto: Array, cross: Array) -> Array:
    """The energy of each estimate that lies in the span of the references' delayed copies.

    Correlations are (references, references, taps) and (references, estimates, taps).
    """
    from flowbss.blocks.metrics.toeplitz_kernels import schur_steps

    count, _, taps = auto.shape
    first_rows = auto.transpose(1, 2, 0).reshape(count, -1)
    for ridge in RIDGES:
        loaded = first_rows + ridge * np.eye(*first_rows.shape)
        if np.linalg.eigvalsh(loaded[:, :count])[0] < ridge / 2:
            continue
        upper = np.linalg.solve(np.linalg.cholesky(loaded[:, :count]), loaded)
        lower, targets = upper.copy(), cross.transpose(1, 2, 0).reshape(-1, count * taps).copy()
        stretches = ((lag, min(lag + LAGS_A_CALL, taps)) for lag in range(0, taps, LAGS_A_CALL))
        if all(schur_steps(upper, lower, targets, *stretch) for stretch in stretches):
            break
    return np.asarray(np.sum(targets**2, axis=1))


def unit_energy(signals: Array) -> Array:
    norms = np.sqrt(np.einsum("st,st->s", signals, signals))[:, None]
    return np.asarray(signals / np.where(norms > 0, norms, 1))

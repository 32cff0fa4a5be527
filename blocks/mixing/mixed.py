"""What the mixers share."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.values.images import Images
from flowbss.values.ownership import sealed
from flowbss.values.signals import Signal
from flowbss.values.systems import FirMatrix, LinearSystem, Matrix

EarlyMs = Annotated[
    float, Field(gt=0, description="The milliseconds of echoes that the `early` images keep.")
]


class Mixed(NamedTuple):
    """What the microphones hear, each source alone at each of them, and the system that did it."""

    mixture: Signal
    images: Images
    mixing: LinearSystem


class Reverberant(NamedTuple):
    """As Mixed, with the images by the direct path alone, and with its early echoes too."""

    mixture: Signal
    images: Images
    mixing: LinearSystem
    direct: Images
    early: Images


def mix_in_room(sources: Signal, taps: Array, direct: Array, early_ms: float) -> Reverberant:
    """For impulse responses (microphones, sources, lags), and their `direct` paths."""
    mixed = mix(sources, FirMatrix(taps))
    ends = np.abs(direct).argmax(axis=-1, keepdims=True) + early_ms / 1000 * sources.rate
    early = (taps * (np.arange(taps.shape[-1]) <= ends))[..., : int(ends.max()) + 1]
    parts = (images_of(sources, FirMatrix(part)) for part in (direct, early))
    return Reverberant(*mixed, *(Images(part, sources.rate, mixed.mixture) for part in parts))


def mix(sources: Signal, system: Matrix | FirMatrix) -> Mixed:
    """Pass each source through its column of `system`."""
    if (columns := system.shape[1]) != sources.channels:
        raise FlowError(
            f"has {counted(columns, 'column')} for {counted(sources.channels, 'source')}: "
            "rows are microphones and columns are sources"
        )
    images = Images(images_of(sources, system), sources.rate)
    return Mixed(images.mixture, images, system)


def images_of(sources: Signal, system: Matrix | FirMatrix) -> Array:
    """(sources, microphones, samples)."""
    require_memory(16 * sources.data.size * system.shape[0], "keeping every image")
    if isinstance(system, Matrix):
        return sealed(system.weights.T[:, :, None] * sources.data[:, None])
    paths = (FirMatrix(system.taps[:, [n]], system.delay) for n in range(sources.channels))
    return sealed(np.array([path.apply(sources.data[[n]]) for n, path in enumerate(paths)]))


def rectangular(rows: list[list[object]] | None) -> list[list[object]] | None:
    """A validator for a parameter with one row a microphone and one column a source."""
    if rows is not None and len(lengths := {len(row) for row in rows} or {0}) > 1:
        raise FlowError(f"has rows of {sorted(lengths)} entries: each needs one for every source")
    if rows is not None and not (rows and rows[0]):
        raise FlowError("is empty: it needs a row for each microphone")
    return rows


def padded_taps(rows: Sequence[Sequence[Array]]) -> Array:
    """Filters of any lengths as one array (rows, columns, lags)."""
    lags = max(len(taps) for row in rows for taps in row)
    return np.array([[np.pad(taps, (0, lags - len(taps))) for taps in row] for row in rows])

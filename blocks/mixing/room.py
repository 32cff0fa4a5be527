"""A shoebox room, simulated by the image method of pyroomacoustics."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, PositiveFloat

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.mixing.mixed import EarlyMs, Reverberant, mix_in_room, padded_taps
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.values.signals import Signal

DIRECT_ORDER = 6  # silent reflections, which pad the direct path for the simulator's high-pass
WALL_CLEARANCE = 0.2  # metres, for positions that are drawn: a head does not touch a wall
ATTEMPTS = 200  # at drawing positions that fit the room, before it counts as too small
ARRAY_MIDDLE, ARRAY_HEIGHT = (0.45, 0.55), 0.4  # of the room's sides: as on a table
IN_SECTOR = (0.3, 0.7)  # where in its sector a source lies, which keeps neighbours apart
MOUTH_HEIGHT = (0, 0.4)  # metres above the microphones, as of people who sit at that table


def _ascending(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise FlowError(f"has the range {list(bounds)}: put the lower end first")
    return bounds


Range = PositiveFloat | Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ascending)]
Positions = Annotated[list[tuple[float, float, float]], Field(min_length=1)]


class Room(Block):
    """Mix in a simulated rectangular room. It needs the `rooms` extra.

    Lengths are in metres. A pair `[low, high]` is a range, drawn from by the run's seed, so each
    seed is another scene.
    """

    size: tuple[Range, Range, Range] = Field(
        ((5, 8), (4.5, 7), (2.6, 3.4)), description="Length, width and height."
    )
    rt60: Range = Field((0.2, 0.4), description="Seconds for the echoes to fall by 60 dB.")
    microphones: Annotated[int, Field(ge=1, le=64)] | Positions | None = Field(
        None,
        description="Their positions [x, y, z], or how many to put on a circle near the room's "
        "middle; null is one a source.",
    )
    radius: Range = Field(0.05, description="Of that circle.")
    positions: Positions | None = Field(
        None, description="Of the sources; null spreads them around the microphones."
    )
    distance: Range = Field((1, 1.8), description="From the microphones to a source so placed.")
    early_ms: EarlyMs = 50

    def run(self, sources: Signal, context: Context) -> Reverberant:
        rng = context.rng
        size = np.array([draw(side, rng) for side in self.size])
        rt60 = draw(self.rt60, rng)
        if isinstance(self.microphones, list):
            microphones = np.array(self.microphones)
        else:
            centre = size * [*rng.uniform(*ARRAY_MIDDLE, 2), ARRAY_HEIGHT]
            count = self.microphones or sources.channels
            microphones = centre + draw(self.radius, rng) * on_a_circle(np.arange(count) / count)
        if self.positions is None:
            talkers = self._around(microphones, sources.channels, size, rng)
        elif len(talkers := np.array(self.positions)) != sources.channels:
            raise FlowError(
                f"has {len(talkers)} positions for {counted(sources.channels, 'source')}"
            )
        for point in (*microphones, *talkers):
            if not np.all((point > 0) & (point < size)):
                raise FlowError(f"{point.round(2)} is outside a room of {size.round(2)} metres")
        whole, direct = responses(size, rt60, microphones, talkers, sources.rate)
        return mix_in_room(sources, whole, direct, self.early_ms)

    def _around(
        self, microphones: Array, count: int, size: Array, rng: np.random.Generator
    ) -> Array:
        """A sector for each source. Two microphones cannot tell front from back: they get half."""
        span = 0.5 if len(microphones) <= 2 else 1
        for _ in range(ATTEMPTS):
            turns = span * (np.arange(count) + rng.uniform(*IN_SECTOR, count)) / count
            reach = np.array([[draw(self.distance, rng)] for _ in turns])
            points = microphones.mean(axis=0) + reach * on_a_circle(turns)
            points[:, 2] += rng.uniform(*MOUTH_HEIGHT, count)
            if np.all((points > WALL_CLEARANCE) & (points < size - WALL_CLEARANCE)):
                return np.asarray(points)
        raise FlowError(f"the sources do not fit a room of {size.round(2)}: lower their `distance`")


def draw(value: float | tuple[float, float], rng: np.random.Generator) -> float:
    return float(rng.uniform(*value)) if isinstance(value, tuple) else value


def on_a_circle(turns: Array) -> Array:
    """Horizontal unit vectors (count, 3), so many `turns` from the x axis toward the y axis."""
    return np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns), 0 * turns], axis=1)


def responses(
    size: Array, rt60: float, microphones: Array, sources: Array, rate: float
) -> tuple[Array, Array]:
    """Impulse responses (microphones, sources, lags), and those of the direct paths alone."""
    try:
        import pyroomacoustics as pra
    except ImportError:
        raise FlowError('needs the `rooms` extra: in a clone, pip install ".[rooms]"') from None

    try:
        absorption, order = pra.inverse_sabine(rt60, size)
    except ValueError:
        raise FlowError(
            f"no walls absorb enough for an `rt60` of {rt60:.2f} s in {size.round(1)} metres: "
            "raise it, or shrink the room"
        ) from None
    require_memory(100 * (2 * order) ** 3 * len(sources) / 6, f"simulating {rt60:g} s of echoes")

    def simulated(walls: object, reflections: int) -> Array:
        room = pra.ShoeBox(size, fs=round(rate), materials=walls, max_order=reflections)
        room.add_microphone_array(microphones.T)
        for position in sources:
            room.add_source(position)
        room.compute_rir()
        return padded_taps(room.rir)

    return simulated(pra.Material(absorption), order), simulated(pra.Material(1.0), DIRECT_ORDER)

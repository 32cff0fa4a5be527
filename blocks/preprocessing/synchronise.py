"""Recorders that were started by hand, each with a clock of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.clocks import PASSES, Break, Clock, refined_clock, rough_clock
from flowbss.numerics.memory import require_memory
from flowbss.numerics.slips import followed_clock
from flowbss.values.piecewise import Held, Piecewise
from flowbss.values.retiming import Mended, Retimed, resampled
from flowbss.values.scores import Scores
from flowbss.values.signals import Signal

ANALYSIS_RATE = 8000  # the clocks are found from copies at this rate, which keeps most of speech
LOWEST_RATE = 1000  # Hz: under it, a second has too few samples for a clear correlation
SHORTEST = 4  # seconds: several probes of a second each must agree
SURE = 3  # times the coherence by chance: under it, the drift may be a chance peak
NOTICEABLE = 0.1  # seconds left out: less is not worth a warning
BYTES_A_SAMPLE = 28  # two of those copies, each also whitened, and what is measured of them


class Synchronised(NamedTuple):
    """All the channels on one clock, and what was found and cut for each recorder."""

    mixture: Signal
    clocks: Scores


class Synchronise(Block):
    """Join the recordings of separate recorders, removing their start offsets and clock drifts.

    Offsets may reach 30 s and drifts 200 ppm. Lost samples and changes of drift are followed, and
    each is named in a warning. The result has the first recording's rate and clock, and is the
    stretch that all of them cover; a warning and `clocks` say what that leaves out.
    """

    def run(self, recordings: list[Signal], context: Context) -> Synchronised:
        labels = [f"recording {n}" for n in range(len(recordings))]
        joined, clocks = synchronised([Held(signal) for signal in recordings], labels, context)
        return Synchronised(joined.whole(), clocks)


class Clocks(Scores):
    """A table whose rows have no mean worth showing, and whose times are good to a sample."""

    shows_means = False

    @classmethod
    def of(cls, clocks: Sequence[Clock], labels: Sequence[str], **more: Array) -> "Clocks":
        offsets, drifts = np.transpose([(clock.offset, clock.drift) for clock in clocks])
        figures = {"offset_ms": 1e3 * offsets, "drift_ppm": 1e6 * drifts, **more}
        return cls(figures, {"recording": labels})

    def _text(self, column: str, value: float) -> str:
        return f"{value:z.{5 if column.endswith('_s') else 2}f}"


def synchronised(
    recordings: Sequence[Piecewise],
    labels: Sequence[str],
    context: Context,
    start: float = 0,
    duration: float | None = None,
) -> tuple[Piecewise, Scores]:
    """The shared stretch, or `duration` seconds from `start` of it, and the table of clocks."""
    clocks = find_clocks(recordings, labels, context)
    offsets = np.array([clock.offset for clock in clocks])
    ends = np.array([c.end(r.shape.duration) for c, r in zip(clocks, recordings, strict=True)])
    before, after = offsets.max() - offsets, ends - ends.min()

    rate, shared = recordings[0].shape.rate, max(ends.min() - offsets.max(), 0)
    begin = np.rint((offsets.max() + start) * rate) / rate
    length = round(min(ends.min() - begin, np.inf if duration is None else duration) * rate)
    if length < 1:
        raise FlowError(f"nothing is left from {start:g} s on: the recordings share {shared:.1f} s")
    if cuts := [
        f"the {side} {seconds:.2f} s of {label}"
        for label, *both in zip(labels, before, after, strict=True)
        for side, seconds in zip(("first", "last"), both, strict=True)
        if seconds >= NOTICEABLE
    ]:
        context.warn(f"left out what not every recording covers: {', '.join(cuts)}")

    parts = [Retimed(r, c, begin, length, rate) for r, c in zip(recordings, clocks, strict=True)]
    return Mended(parts), Clocks.of(clocks, labels, cut_start_s=before, cut_end_s=after)


def find_clocks(
    recordings: Sequence[Piecewise], labels: Sequence[str], context: Context, start: float = 0
) -> list[Clock]:
    """Each recording's clock, against the first's. They begin `start` seconds into their files."""
    if len(recordings) < 2:
        raise FlowError("needs two recordings or more, one from each recorder")
    shapes = [recording.shape for recording in recordings]
    for shape, label in zip(shapes, labels, strict=True):
        if shape.duration < SHORTEST or shape.rate < LOWEST_RATE:
            raise FlowError(
                f"{label} is {shape.duration:.2f} s at {shape.rate:g} Hz: finding its clock takes "
                f"at least {SHORTEST} s of sound, at {LOWEST_RATE} Hz or more"
            )
    rate = int(min(ANALYSIS_RATE, *(shape.rate for shape in shapes)))
    longest = max(shape.duration for shape in shapes)
    require_memory(BYTES_A_SAMPLE * rate * longest, "comparing the recordings")
    first, clocks = _analysis_copy(recordings[0], labels[0], rate), [Clock()]
    for n in context.progress(len(recordings) - 1):
        other, label = _analysis_copy(recordings[n + 1], labels[n + 1], rate), labels[n + 1]
        if (clock := rough_clock(first, other, rate)) is None:
            raise FlowError(
                f"found no sound that {label} shares with {labels[0]}: they must record the same "
                "event, start within 30 s of each other, and overlap for several seconds"
            )
        for _ in range(PASSES):
            clock, coherence = refined_clock(first, other, rate, clock)
        clock = followed_clock(first, other, rate, clock)
        for found in clock.breaks:
            pair = (labels[0], label), (shapes[0].rate, shapes[n + 1].rate)
            context.warn(_described(found, clock, *pair, start))
        if coherence < SURE and not clock.breaks:
            context.warn(
                f"the drift of {label} is doubtful: it may be over 200 ppm, or the "
                "recorders may have moved or share little sound"
            )
        clocks.append(clock)
    return clocks


def _described(
    found: Break, clock: Clock, labels: Sequence[str], rates: Sequence[float], start: float
) -> str:
    """A recorder that is suddenly ahead is taken to show a loss in the first."""
    times = start + found.time, start + clock.own_time(found.time)
    n = int(found.jump <= 0)
    when = f"at {times[n]:.2f} s ({times[1 - n]:.2f} s of {labels[1 - n]})"
    what = f"changed its drift to {1e6 * found.drift:z.1f} ppm"
    if lost := abs(found.jump):
        what = f"lost {counted(round(lost * rates[n]), 'sample')} ({1e3 * lost:.1f} ms)"
    return f"{labels[n]} {what} {when}, which was allowed for"


def _analysis_copy(recording: Piecewise, label: str, rate: int) -> Array:
    """The loudest channel at `rate`, (samples,), in float32 with a peak near 1."""
    means, powers, peaks = recording.measures
    row = int(np.argmax(variances := powers - means**2))
    if variances[row] <= 1e-10 * powers[row]:
        raise FlowError(f"{label} is silent: check that it is the right file")
    pieces = ((piece[row : row + 1] - means[row]) / peaks[row] for piece in recording.pieces())
    copy = resampled(pieces, 1, recording.shape.rate, rate)
    return np.concatenate([piece[0].astype(np.float32) for piece in copy])

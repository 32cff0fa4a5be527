"""What the two time-domain networks share: their parameters, and how they learn."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.separator import check_source_count
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.values.scores import History
from flowbss.values.signals import Signal
from flowbss.values.systems import FirMatrix, LinearSystem

# (taps, x, u, start, stop, step): see numerics/network_kernels.py.
Rule = Callable[[Array, Array, Array, int, int, float], None]

SECONDS = 0.016  # the filters' default span: it holds echoes that travel up to 5 m further
UPDATES = 3_000_000  # samples over all passes, by default: a short recording needs more passes
PASSES = (4, 200)  # the fewest and the most by default: the step needs a few in which to fall
RETREAT = 4  # divides the step after a run diverges: boldly, as each try starts from the beginning
LEAST_STEP = 0.01  # of the default step: if that diverges too, the step is not the cause
PAUSE = 1e-6  # of the mean power: 60 dB down is silence, and not merely quiet speech
LEAST_PAUSE = 256  # samples, or twice the filters' length: a shorter silence does no harm
RUNAWAY = 5  # a network that has learned its scale has a mean |u| of about 1
SAMPLES_A_WEIGHT = 4  # of one output's filters, at least: with fewer, they would fit chance
SAMPLES_A_CALL = 4096  # at most: the step is fixed within a call, and should fall smoothly
OPERATIONS_A_CALL = 1 << 24  # at most, so that Ctrl-C is heard


class Learned(NamedTuple):
    """The sources, the whole system from the origin, the learning, and the network's weights."""

    sources: Signal
    demixing: LinearSystem
    history: History
    filters: LinearSystem


class Network(Block):
    """Learns filters from the identity, one sample at a time, with a step that falls to 0."""

    sources: int | None = Field(
        None, ge=1, description="Use only this many channels, the first; null uses all."
    )
    taps: int | None = Field(
        None, ge=1, le=8192, description="The length of each filter, from lag 0; null is 16 ms."
    )
    step: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The learning rate at the start, for channels of unit variance. null is "
        "s x min(1, 256 / (channels x taps)), with s = 5e-4 for feedforward and 4e-5 for feedback. "
        "A run that diverges starts again with a smaller one.",
    )
    iterations: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Passes through the recording. null is 3,000,000 / samples, from 4 to 200.",
    )
    tolerance: float = Field(
        2e-3,
        ge=0,
        description="Warn if the later passes' mean gradient is not under this; 0 never warns.",
    )

    step_for_128_taps: ClassVar[float]  # the default for two channels; more weights need less

    @abstractmethod
    def rule(self) -> Rule:
        """The kernel that runs the network and updates its taps."""

    @abstractmethod
    def system(self, taps: Array, levels: Array) -> tuple[LinearSystem, FirMatrix]:
        """The network and its filters for the input, from `taps` learned on input / `levels`."""

    def training_samples(self, samples: Array, lags: int) -> Array:
        """What to learn from, in place of `samples`."""
        return samples

    def stable(self, taps: Array) -> bool:
        """Whether the network's output stays bounded."""
        return True

    def run(self, mixture: Signal, context: Context) -> Learned:
        check_source_count(self.sources, mixture.channels)
        if self.sources and self.sources < mixture.channels:
            mixture = mixture.transform(np.eye(self.sources, mixture.channels))
        lags = self.taps or max(round(SECONDS * mixture.rate), 1)
        _check(mixture, lags)
        peaks = np.ptp(mixture.data, axis=1, keepdims=True)
        centred = (mixture.data - mixture.data.mean(axis=1, keepdims=True)) / peaks
        samples = without_pauses(self.training_samples(centred, lags), lags)
        deviations = samples.std(axis=1, keepdims=True)
        taps, history = self.learn(samples / deviations, lags, context)
        system, filters = self.system(taps, (peaks * deviations)[:, 0])
        sources = mixture.through(system)
        return Learned(sources, sources.record, history, filters)

    def learn(self, samples: Array, lags: int, context: Context) -> tuple[Array, History]:
        """Taps (outputs, inputs, lags) for `samples` of unit variance."""
        count, length = samples.shape
        passes = self.iterations or int(np.clip(round(UPDATES / length), *PASSES))
        default = self.step_for_128_taps / max(count * lags / (2 * 128), 1)
        step = self.step or default
        while (result := self._attempt(samples, lags, step, passes, context)) is None:
            if step < LEAST_STEP * default:
                raise FlowError(
                    f"is unstable even with a step of {step:.1g}: these channels need filters "
                    "that it cannot hold, so use a frequency-domain method such as `auxiva`"
                )
            step = min(step / RETREAT, default)
        if self.step and step < self.step:
            context.warn(f"diverged with a `step` of {self.step:g}, so it used {step:.2g}")
        taps, changes = result
        # The changes die away with the step whatever happens, so they are judged against it.
        mean_steps = step * (1 - (np.arange(passes) + 0.5) / passes)
        gradients = changes / (mean_steps * length)
        gradient = float(np.median(gradients[passes // 2 :]))
        if 0 < self.tolerance <= gradient:
            context.warn(
                f"had not converged after {counted(passes, 'iteration')} (the mean gradient was "
                f"{gradient:.2g} and `tolerance` is {self.tolerance:g}); more `iterations` may do "
                "better, or in a room a frequency-domain method"
            )
        return taps, History(changes, converged=gradient < self.tolerance)

    def _attempt(
        self, samples: Array, lags: int, step: float, passes: int, context: Context
    ) -> tuple[Array, Array] | None:
        """The taps and their RMS change in each pass, or None if the network diverged."""
        taps = np.pad(np.eye(len(samples))[..., None], ((0, 0), (0, 0), (0, lags - 1)))
        steps, changes = np.linspace(step, 0, passes + 1), np.zeros(passes)
        for done in context.progress(passes):
            outputs, learned = drive(self.rule(), taps, samples, steps[done], steps[done + 1])
            bounded = np.minimum(np.abs(outputs), 1e100).mean() < RUNAWAY  # without overflow
            if not (bounded and np.isfinite(learned).all() and self.stable(learned)):
                return None
            taps, changes[done] = learned, np.sqrt(np.mean((learned - taps) ** 2))
        return taps, changes


def drive(
    rule: Rule, taps: Array, samples: Array, first_step: float = 0, last_step: float = 0
) -> tuple[Array, Array]:
    """Run a network from rest, with a step that moves evenly: its outputs, and its taps after."""
    past, length = taps.shape[-1] - 1, samples.shape[1]
    backwards = taps[..., ::-1].copy()
    x = np.zeros((len(samples), past + length))
    x[:, past:] = samples
    u = np.zeros_like(x)
    for start, stop in _stretches(length, taps.size):
        step = first_step + (last_step - first_step) * (start + stop) / (2 * length)
        rule(backwards, x, u, past + start, past + stop, float(step))
    return u[:, past:], backwards[..., ::-1]


def without_pauses(samples: Array, lags: int) -> Array:
    """Leave out the stretches of silence, in which the gains would only grow."""
    starts = np.arange(0, samples.shape[1], max(2 * lags, LEAST_PAUSE))
    lengths = np.diff(starts, append=samples.shape[1])
    means, squares = (np.add.reduceat(a, starts, axis=1) / lengths for a in (samples, samples**2))
    sounding = np.any(squares - means**2 >= PAUSE * samples.var(axis=1, keepdims=True), axis=0)
    return samples[:, sounding.repeat(lengths)] if sounding.any() else samples


def _stretches(length: int, weights: int) -> Iterator[tuple[int, int]]:
    """The start and the stop of each call to the kernel."""
    size = int(np.clip(OPERATIONS_A_CALL // weights, 1, SAMPLES_A_CALL))
    return ((start, min(start + size, length)) for start in range(0, length, size))


def _check(mixture: Signal, lags: int) -> None:
    if mixture.length < (needed := SAMPLES_A_WEIGHT * mixture.channels * lags):
        raise FlowError(
            f"the recording is too short: {counted(mixture.channels, 'channel')} with "
            f"{counted(lags, 'tap')} need {needed} samples, and it has {mixture.length}; "
            "use a longer one, or fewer `taps`"
        )
    if (flat := np.flatnonzero(np.ptp(mixture.data, axis=1) == 0)).size:
        raise FlowError(f"channel {flat[0]} is dead: put a `prepare` first, which leaves it out")

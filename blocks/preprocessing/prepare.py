"""What every method does about a recording that is awkward from start to end."""

import numpy as np

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of, on_host
from flowbss.numerics.linalg import covariance, power_of
from flowbss.numerics.stft import Framing
from flowbss.values.signals import Signal
from flowbss.values.systems import Matrix, Offset

# The shape of a recording.
MAX_CHANNELS = 1024  # the work grows with the cube of their number
MIN_SAMPLES, MIN_SAMPLES_A_CHANNEL = 100, 10  # with fewer, the covariances are mostly chance
MIN_SECONDS = 0.2  # less sound than this is not even a syllable
ENOUGH_SAMPLES = 4000  # at any rate, as a fast sensor's recording may last less than that

# Dead channels.
AUDIO_RATE = 8000  # below it, channels are sensors, whose levels differ as their units do
FAINT = 1e-4  # of the loudest channel's power: a channel 40 dB down may be an unplugged input
COHERENCE_FRAME = 2048  # samples: a shorter frame would miss sound that arrives with a delay
LEAST_FRAMES, MOST_FRAMES = 64, 4096  # not overlapping: chance is low, and the cost is bounded
OVER_CHANCE = 1.5  # seconds of independent noise measure up to 1.1 times the expected coherence
HUM_COHERENCE = 0.05  # what two unplugged inputs may share, such as mains hum

# Channels that repeat others.
FLOAT_ROUNDING = 1e-13  # of a channel's power: a hundred times what float32 loses
STEP_SAMPLES = 20_000  # are sorted to find the quantisation step, as all would take long
FEW_LEVELS = 16  # a signal with no more, such as a square wave, has steps of its own
OVER_ROUNDING = 4  # dither triples the rounding noise
DISTINCT = 0.05  # of a channel's power: with this much of its own it stays, however coarsely stored
PART_OF_MIX = 1e-4  # of a channel's power: a smaller part does not make a copy a "mix"


class Prepare(Block):
    """Make a recording fit to separate, or say why it cannot be.

    It removes each channel's mean, brings all to one level, and leaves out, with a warning, the
    channels that are dead or that only repeat others. `project_back` undoes all but the mean.
    """

    takes_gpu_arrays = True

    def run(self, signal: Signal, context: Context) -> Signal:
        check_shape(signal)
        centred = signal.through(Offset(on_host(signal.data.mean(axis=1))), names=signal.names)
        # A segment of a long recording may be silent, and must keep the others' channels and gains.
        context.remember(chosen := context.recall() or self._chosen(signal, centred, context))
        system, kept = chosen
        return centred.through(system, names=[signal.names[n] for n in kept if signal.names])

    def _chosen(
        self, signal: Signal, centred: Signal, context: Context
    ) -> tuple[Matrix, list[int]]:
        """The matrix that levels the channels worth keeping, and their numbers."""
        peaks = on_host(np.ptp(signal.data, axis=1))
        if not peaks.any():
            raise FlowError("the recording is silent: check that it is the right file")
        # Scaled by their peaks first, channels of any level have squares that fit a float.
        gains = np.divide(1, peaks, out=np.zeros_like(peaks), where=peaks > 0)
        scaled = centred.data * on_device_of(signal.data, gains[:, None])
        covariances = covariance(scaled)
        dead = peaks == 0
        if signal.rate >= AUDIO_RATE:
            dead |= only_hiss(scaled, covariances.diagonal() * (peaks / peaks.max()) ** 2)
        noise = np.array([rounding_power(c * g) for c, g in zip(signal.data, gains, strict=True)])
        kept = distinct_channels(covariances, noise, np.flatnonzero(~dead).tolist())

        reasons = [
            f"{channel_label(signal, n)} "
            + ("is dead" if dead[n] else _repeats(signal, covariances, n, kept))
            for n in range(signal.channels)
            if n not in kept
        ]
        if len(kept) < 2:
            raise FlowError(
                f"the recording is mono in effect ({'; '.join(reasons)}): "
                "separation needs two microphones in different places"
            )
        if reasons:
            context.warn(f"using {len(kept)} of {signal.channels} channels: {'; '.join(reasons)}")

        deviations = np.sqrt(covariances.diagonal()[kept])
        weights = np.diag(gains)[kept] / deviations[:, None]
        regression = np.linalg.solve(covariances[np.ix_(kept, kept)], covariances[kept]).T
        regression[kept], regression[dead] = np.eye(len(kept)), 0
        return Matrix(weights, regression=peaks[:, None] * regression * deviations), kept


def check_shape(signal: Signal) -> None:
    channels, length = signal.data.shape
    if channels > length and channels >= MIN_SAMPLES:
        raise FlowError(
            f"the recording has {channels} channels of {counted(length, 'sample')}: arrays are "
            "(channels, samples), so pass its transpose"
        )
    if channels > MAX_CHANNELS:
        raise FlowError(f"the recording has {channels} channels, over the limit of {MAX_CHANNELS}")
    if channels == 1:
        raise FlowError(
            "the recording is mono: separation needs two microphones or more, as the channels of "
            "one file or as one file each"
        )
    for_duration = min(round(MIN_SECONDS * signal.rate), ENOUGH_SAMPLES)
    needed = max(MIN_SAMPLES, MIN_SAMPLES_A_CHANNEL * channels, for_duration)
    if length < needed:
        raise FlowError(
            f"the recording is too short: it has {counted(length, 'sample')}, and {channels} "
            f"channels need {needed} at the very least; give several seconds"
        )


def only_hiss(samples: Array, powers: Array) -> Array:
    """Which channels are faint and share nothing with the others, as an unplugged input is."""
    faint = (powers > 0) & (powers < FAINT * powers.max())
    if not faint.any():
        return np.asarray(faint)
    return np.asarray(faint & share_nothing(samples, faint))


def share_nothing(samples: Array, suspects: Array) -> Array:
    """Which channels are no more coherent with any other than independent noise would be.

    The `suspects`, a flag for each channel, may also share a little hum.
    """
    size = min(COHERENCE_FRAME, max(samples.shape[1] // LEAST_FRAMES, 2))
    spectra = Framing(size, size // 2).analyse(samples[:, : MOST_FRAMES * size])
    phases = spectra / (np.abs(spectra) + 1e-300)  # phases alone, so that no click can decide
    coherence = power_of(covariance(phases)).mean(axis=0)
    by_chance = np.sqrt(coherence.diagonal())[:, None] / spectra.shape[-1]
    np.fill_diagonal(coherence, 0)
    limit = OVER_CHANCE * by_chance + HUM_COHERENCE * suspects
    return np.asarray(np.all(coherence < limit, axis=1))


def rounding_power(channel: Array) -> float:
    """The power of the error that storing `channel` added: step^2 / 12, plus a float's error."""
    some = on_host(channel[:: max(len(channel) // STEP_SAMPLES, 1)])
    levels = np.unique(some)
    step = np.diff(levels).min() if len(levels) > FEW_LEVELS else 0
    return float(step**2 / 12 + FLOAT_ROUNDING * np.mean(some**2))


def distinct_channels(covariances: Array, noise: Array, candidates: list[int]) -> list[int]:
    """Those that hold more than rounding `noise` beyond a mix of the channels before them.

    Microphones a centimetre apart are much alike, but what tells them apart is sound, not rounding.
    """
    kept: list[int] = []
    for n in candidates:
        mix = np.linalg.solve(covariances[np.ix_(kept, kept)], covariances[kept, n])
        residual = covariances[n, n] - mix @ covariances[kept, n]
        rounding = noise[n] + mix**2 @ noise[kept]
        if residual > min(OVER_ROUNDING * rounding, DISTINCT * covariances[n, n]):
            kept.append(n)
    return kept


def _repeats(signal: Signal, covariances: Array, channel: int, kept: list[int]) -> str:
    powers = covariances.diagonal()
    mix = np.linalg.solve(covariances[np.ix_(kept, kept)], covariances[kept, channel])
    if np.sum(mix**2 * powers[kept] > PART_OF_MIX * powers[channel]) > 1:
        return "is a mix of the others"
    correlations = np.abs(covariances[channel, kept]) / np.sqrt(powers[channel] * powers[kept])
    return f"is a copy of {channel_label(signal, kept[correlations.argmax()])}, but for its level"


def channel_label(signal: Signal, channel: int) -> str:
    return f"channel `{signal.names[channel]}`" if signal.names else f"channel {channel}"

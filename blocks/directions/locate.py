"""Directions of arrival, by the steered response power with the phase transform (DiBiase 2000).

Each source has a response of its own, in which a point of the spectrogram counts as far as the
source's mask claims it. So sources that overlap or lie close together need no picking of peaks.
"""

from itertools import combinations
from typing import Annotated, Self, cast

import numpy as np
from pydantic import Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.masks.shares import Guide, as_masks, at_microphones
from flowbss.blocks.mixing.diffuse_room import SPEED_OF_SOUND
from flowbss.blocks.mixing.room import on_a_circle
from flowbss.blocks.spectral.stft import Stft
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.linalg import power_of
from flowbss.numerics.stft import fast_size
from flowbss.values.directions import Directions
from flowbss.values.masks import Masks
from flowbss.values.signals import Signal, Spectrogram

FRAME_SECONDS = 0.016  # short, so that an onset's frame holds little but the direct sound
FRAME_CROSSINGS = 8  # a frame lasts at least 8 times as long as sound takes to cross the array
BAND = (200, 8000)  # Hz: longer waves show a small array no direction, and voices end here
ELEVATIONS = np.arange(-60, 61, 10)  # degrees; a small array resolves them only coarsely
ECHO_SECONDS = 0.05  # the past against which a sound counts as new
OVERSAMPLING = 16  # of the cross-correlations, at the top of the band
FLAT = 1e-3  # of an array's length: one that is no wider than this is a line
MASK_POWER, ONSET_POWER = 2, 12  # so that the purest and the newest points count most

Position = Annotated[list[float], Field(min_length=2, max_length=3)]


class Locate(Block):
    """Find each source's direction from the array, as an azimuth in degrees from x toward y.

    Give one of `microphones`, `radius` and `spacing`. The `guide` is the sources of any method, or
    their masks. Without one, the mixture counts as one source. A line of microphones cannot tell
    its two sides apart, so it looks toward positive y, or positive x if it lies along y.
    """

    needs = FINISHED

    microphones: list[Position] | None = Field(
        None, min_length=2, description="The position of each, [x, y] or [x, y, z], in metres."
    )
    radius: float | None = Field(
        None, gt=0, description="Of an even circle, as `room` lays it: from the x axis toward y."
    )
    spacing: float | None = Field(None, gt=0, description="Of an even line along the x axis.")

    @model_validator(mode="after")
    def _has_one_geometry(self) -> Self:
        if [self.microphones, self.radius, self.spacing].count(None) != 2:
            raise FlowError(
                "needs the array's geometry: give one of `microphones`, `radius` and `spacing`"
            )
        if self.microphones and not np.ptp([p[:2] for p in self.microphones], axis=0).any():
            raise FlowError("cannot tell an azimuth from `microphones` that share one x and y")
        return self

    def run(
        self, mixture: Signal | Spectrogram, context: Context, guide: Guide | None = None
    ) -> Directions:
        positions = self._positions(mixture.record.inputs)
        spectrogram = _frames(mixture, guide, positions)
        observed = at_microphones(spectrogram, "all")
        masks = None if guide is None else as_masks(guide, spectrogram)
        weights = onsets(observed, spectrogram.frame_rate)[:, None]
        if masks:
            weights = weights * masks.data**MASK_POWER
        azimuths, directions = directions_to_try(positions)
        delays = -directions @ positions.T / SPEED_OF_SOUND
        responses = steered_responses(observed, weights, spectrogram.frequencies, delays).max(
            axis=2
        )
        if masks and masks.identified:  # a talker who is silent in this segment is where they were
            if (earlier := context.recall()) is not None:
                responses = np.where(responses.any(axis=1, keepdims=True), responses, earlier)
            context.remember(responses)
        for source in np.flatnonzero(~responses.any(axis=1)):
            context.warn(f"source {source} is silent, so its azimuth means nothing")
        return Directions(azimuths, responses, positions, masks.names if masks else ())

    def _positions(self, count: int) -> Array:
        """(microphones, 3)."""
        if count < 2 or len(self.microphones or range(count)) != count:
            raise FlowError(
                f"the mixture has {counted(count, 'microphone')}: it needs two or more, and a "
                "position for each"
            )
        if self.microphones:
            return np.array([[*position, 0][:3] for position in self.microphones], float)
        if self.radius:
            return self.radius * on_a_circle(np.arange(count) / count)
        return np.outer(np.arange(count), [self.spacing or 0, 0, 0])


def _frames(mixture: Signal | Spectrogram, guide: Guide | None, positions: Array) -> Spectrogram:
    """Short ones, which hold little but the direct sound, unless masks lie on others."""
    if isinstance(mixture, Spectrogram):
        return mixture
    if isinstance(guide, Masks):
        framing = guide.framing
        return Stft(size=framing.size, hop=framing.hop, window=framing.window).run(mixture)
    crossing = float(np.linalg.norm(np.ptp(positions, axis=0))) / SPEED_OF_SOUND
    seconds = max(FRAME_SECONDS, FRAME_CROSSINGS * crossing)
    return Stft(size=fast_size(seconds * mixture.rate), overlap=0.5).run(mixture)


def onsets(observed: Array, frame_rate: float) -> Array:
    """How far each point (bins, frames) rises over its past, from 0 to 1.

    A sound arrives before its echoes, so its start tells its direction best.
    """
    power = power_of(observed).sum(axis=1, dtype=float).T.copy()
    past, kept = np.zeros_like(power), np.exp(-1 / (ECHO_SECONDS * frame_rate))
    for t in range(1, len(past)):  # quicker than loading scipy.signal for its `lfilter`
        past[t] = kept * past[t - 1] + (1 - kept) * power[t - 1]
    return np.ascontiguousarray(((power / (power + past + 1e-300)) ** ONSET_POWER).T)


def directions_to_try(positions: Array) -> tuple[Array, Array]:
    """Azimuths a degree apart, and unit vectors toward them: (azimuths, elevations, 3)."""
    offsets = positions - positions[0]
    azimuths = np.arange(360.0)
    if np.linalg.matrix_rank(offsets[:, :2], rtol=FLAT) == 1:
        x, y, _ = offsets[np.linalg.norm(offsets[:, :2], axis=1).argmax()]
        along = np.round(np.degrees(np.arctan2(y, x)))
        azimuths = ((along + 90) % 180 - 90 + np.arange(181)) % 360
    is_line = np.linalg.matrix_rank(offsets, rtol=FLAT) == 1
    elevations = np.radians([0] if is_line else ELEVATIONS)[:, None]
    level = on_a_circle(azimuths / 360)[:, None]
    return azimuths, level * np.cos(elevations) + np.sin(elevations) * [0, 0, 1]


def steered_responses(observed: Array, weights: Array, frequencies: Array, delays: Array) -> Array:
    """How well each source's phases agree with `delays` (..., microphones): (sources, ...).

    It is the mean cosine of the error in phase, over all pairs of microphones and over the points
    of `observed` (bins, microphones, frames), which count by `weights` (bins, sources, frames).
    """
    top = int(np.searchsorted(frequencies, BAND[1], "right"))
    weights = weights[:top] * (frequencies[:top, None, None] >= min(BAND[0], frequencies[-1] / 8))
    phases = observed[:top] / (np.abs(observed[:top]) + np.finfo(observed.dtype).tiny)
    size = 2 * OVERSAMPLING * top
    pairs = list(combinations(np.flatnonzero(observed.any(axis=(0, 2))), 2))
    responses = np.zeros((weights.shape[1], *delays.shape[:-1]))
    for first, second in pairs:
        cross = np.einsum("fnt,ft->nf", weights, phases[:, first] * phases[:, second].conj())
        correlations = np.fft.irfft(cross, size) * size / 2
        lags = (delays[..., first] - delays[..., second]) * size * frequencies[1]
        for response, correlation in zip(responses, correlations, strict=True):
            response += np.interp(lags, np.arange(size), correlation, period=size)
    totals = len(pairs) * weights.sum(axis=(0, 2))
    return cast(Array, (responses.T / np.where(totals > 0, totals, 1)).T)

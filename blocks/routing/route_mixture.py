"""Telling blindly what kind of mixture a recording is."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.closeness import FRAME_SECONDS, MUTED_DB, own_frames, talkers_of, voice_levels
from flowbss.numerics.devices import on_host
from flowbss.numerics.hermitian import trace
from flowbss.numerics.linalg import adjoint, covariance, whitening_matrix
from flowbss.numerics.stft import Framing, fast_size
from flowbss.values.activity import Activity
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal

DELAYED = 0.015  # rooms measure 0.03 and more, and mixtures without delay under 0.01
STRETCH = 64  # frames, or two seconds: shorter stretches show less of a room's delays
MOST_FRAMES, ENOUGH_BINS = 512, 256  # of the spectra that are judged, which bounds the cost
LEAST_FRAMES = 16  # in which a delay is looked for: in fewer, chance often shows one
LOADING = 1e-4  # of a covariance's trace: or whitening would raise directions that hold only noise
MOSTLY_MUTED = 2 / 3  # of the frames: beyond this, too few would be left without them

Kind = Annotated[
    Literal["conversation", "simultaneous", "close", "panned"] | None,
    Field(
        description="What the recording is, if it is not to be told blindly: talkers in a room who "
        "take turns or who all sound at once, close microphones, or a mixture without delays."
    ),
]
BRANCH_OF_KIND = {"close": "close", "panned": "instantaneous"}  # the other kinds are rooms


class Routed(NamedTuple):
    convolutive: Signal | None
    instantaneous: Signal | None
    underdetermined: Signal | None
    close: Signal | None


class RouteMixture(Block):
    """Send a recording down the one branch that suits it. The others do not run.

    It is `underdetermined` if more sources are wanted than it has channels; `instantaneous` if its
    channels differ only in gains, as in a panned mix, or if its rate is under 4 kHz, as a sensor's
    is; `close` if most microphones have a source of their own that is far louder there, as in an
    interview; and `convolutive` otherwise, as in a room.
    """

    takes_gpu_arrays = True
    branching = "routes"

    sources: int | None = Field(None, ge=1, description="How many are wanted, if that is known.")
    reference: Reference = Field(
        None, description="Where the sources are wanted. Unless this is null, none is `close`."
    )
    kind: Kind = None

    def run(self, mixture: Signal, context: Context, known: Activity | None = None) -> Routed:
        """A recording whose turns are `known` is taken for a room."""
        if known and self.kind in BRANCH_OF_KIND:
            raise FlowError(
                f"the turns guide only a room's separation, so `kind` cannot be {self.kind}"
            )
        given = (self.kind or known) and BRANCH_OF_KIND.get(self.kind or "", "convolutive")
        context.remember(kind := context.recall() or given or self.blind_kind(mixture))
        if kind == "instantaneous":
            context.note("This is a mixture without delays, as a panned mix or sensors give.")
        elif kind == "close":
            context.note(
                "These are close microphones, so each voice is given at its own, in their order. "
                "`--method debleed` also keeps the files' names and formats."
            )
        return Routed(*(mixture if kind == name else None for name in Routed._fields))

    def blind_kind(self, mixture: Signal) -> str:
        """The name of the output that suits `mixture`."""
        if (self.sources or 0) > mixture.channels:
            return "underdetermined"
        if mixture.rate < LOWEST_AUDIO_RATE:
            return "instantaneous"
        size = fast_size(min(FRAME_SECONDS * mixture.rate, mixture.length / LEAST_FRAMES))
        framing = Framing(size, size // 2)
        if are_close(framing.analyse(mixture.data, np.float32), mixture.rate):
            one_each = self.sources in (None, mixture.record.inputs) and self.reference is None
            return "close" if one_each else "convolutive"
        excerpts = _excerpts(_without_silence(mixture.data, size), size)
        spectra = _unmuted(framing.analyse(excerpts), mixture.rate)
        return "instantaneous" if delay_evidence(spectra) < DELAYED else "convolutive"


def are_close(spectra: Array, rate: float) -> bool:
    """Whether most microphones have a source far louder there, which the others hear later or,
    behind a gate, not at all."""
    levels = voice_levels(spectra, rate)
    talkers = talkers_of(levels)
    if len(talkers) <= max(len(levels) / 2, 1):
        return False
    # Over all frames, faint bleed would pass for none. One talker's frames show its delay.
    solos = [own_frames(levels, talker)[:MOST_FRAMES] for talker in talkers]
    if not any(map(len, solos)):  # gates let no bleed through
        return True
    long_solos = (solo for solo in solos if len(solo) >= LEAST_FRAMES)
    return any(delay_evidence(spectra[..., solo]) >= DELAYED for solo in long_solos)


def delay_evidence(spectra: Array) -> float:
    """How much lasting phase difference there is between the channels, from about 0 to 1.

    Gains alone leave a bin's covariance R + iJ real, but for chance. This is the mean of
    |R^-1/2 J R^-1/2|^2 / 2, which no real matrix changes. It is taken over short stretches, as the
    phases of several talkers could cancel. Multiplying the J of two interleaved halves of a
    stretch, in place of squaring one, takes chance out.
    """
    bins = spectra[1 : -1 : len(spectra) // ENOUGH_BINS or 1]
    frames = min(STRETCH, spectra.shape[2])
    parts = np.concatenate(
        [bins[..., n : n + frames] for n in range(0, bins.shape[2] - frames + 1, frames)]
    )
    total = covariance(parts).real
    white = whitening_matrix(total + LOADING * trace(total) * np.eye(total.shape[-1]))
    # Of every 8 frames, each half takes 3. The frames between them overlap both, and are left out.
    place = np.arange(frames) % 8
    first, second = (
        white @ covariance(parts[..., half]).imag @ adjoint(white)
        for half in (np.isin(place, [0, 1, 2]), np.isin(place, [4, 5, 6]))
    )
    evidence = np.clip(np.sum(first * second, axis=(1, 2)) / 2, -1, 1)
    return float(np.average(evidence, weights=np.sqrt(trace(total).ravel()) + 1e-30))


def _unmuted(spectra: Array, rate: float) -> Array:
    """Without the frames in which some channel is muted, as those would hide a delay."""
    muted = np.ptp(voice_levels(spectra, rate), axis=0) > MUTED_DB
    return spectra[..., ~muted] if muted.mean() < MOSTLY_MUTED else spectra


def _without_silence(samples: Array, size: int) -> Array:
    """The blocks of `size` samples that hold sound, if most of the recording is silent."""
    blocks = samples[:, : samples.shape[1] // size * size].reshape(len(samples), -1, size)
    sounding = on_host(np.ptp(blocks[0], axis=1) > 0)
    if not 0 < sounding.sum() < len(sounding) / 2:
        return samples
    repeats = 1 + LEAST_FRAMES // (2 * sounding.sum())  # at two frames a block
    return np.tile(blocks[:, sounding].reshape(len(samples), -1), repeats)


def _excerpts(samples: Array, size: int) -> Array:
    """Stretches from all through a long recording, end to end, for frames of `size` samples."""
    stretch, count = STRETCH * size // 2, MOST_FRAMES // STRETCH
    if samples.shape[1] <= stretch * count:
        return samples
    starts = np.linspace(0, samples.shape[1] - stretch, count).astype(int)
    return np.hstack([samples[:, start : start + stretch] for start in starts])

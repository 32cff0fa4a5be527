"""Separating talkers who walk."""

import numpy as np

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.activity.paths import followed
from flowbss.blocks.activity.voice_band import VoiceBand
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.follow import half_overlapped, moving_sources
from flowbss.numerics import Array
from flowbss.numerics.angular_mixture import LEAST_PRIOR
from flowbss.numerics.assignment import best_orders
from flowbss.values.activity import Activity
from flowbss.values.signals import Signal

FRAME_MS = 64  # short, as a walker's echoes hold for no longer
STEPS = 3, 7  # of EM: with priors that all bins share, and then with each bin's neighbours'


class TrackTalkers(Block):
    """Separate people who all talk while some of them walk, keeping each on one output.

    `talkers` gives their number. Put it after `prepare`, and `follow` after it.
    """

    reference: Reference = None

    def run(self, mixture: Signal, talkers: Activity, context: Context) -> Signal:
        band, spectra = VoiceBand(mixture), half_overlapped(mixture, FRAME_MS)
        shares = followed(band, band.whitening(), talkers.sources)
        if len(context.stretches) == 1:
            shares = _continuing(shares, band.times + context.stretches[0].start, context)
        priors = _at(spectra.times, band.times, shares)[None] + LEAST_PRIOR
        sources = moving_sources(spectra, priors, STEPS, self.reference)
        return sources.relabelled(identified=bool(context.stretches))


def _continuing(shares: Array, times: Array, context: Context) -> Array:
    """A segment's `shares`, in the order that agrees with the last segment where they overlap."""
    if (last := context.recall()) is not None:
        shares = shares[best_orders(_at(times, *last) @ shares.T)]
    context.remember((times, shares))
    return shares


def _at(wanted: Array, times: Array, shares: Array) -> Array:
    return np.array([np.interp(wanted, times, own, 0, 0) for own in shares])

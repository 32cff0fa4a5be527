"""BSS Eval for sources at several microphones (Vincent and others 2007, as in SiSEC)."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.metrics.decibels import decibels, in_decibels
from flowbss.blocks.metrics.projections import (
    Taps,
    check_references,
    microphones_of,
    projected,
    unit_energy,
)
from flowbss.blocks.metrics.windows import window_medians
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_pairs
from flowbss.numerics.convolution import correlate
from flowbss.values.images import Images
from flowbss.values.scores import Scores
from flowbss.values.signals import Signal


class BssEvalImages(Block):
    """Score sources at all their microphones, such as stereo ones, in dB: SDR, ISR, SIR and SAR.

    This SDR forgives no filter and no gain: ISR measures that part of the error. Rows are paired,
    and the gains are taken, as in `bss_eval`.
    """

    needs = FINISHED

    taps: Taps = 512
    window: float | None = Field(
        None,
        gt=0,
        description="Give the median over windows of these seconds, as museval does with 1; "
        "null scores the whole signal.",
    )

    quantities = in_decibels(
        sdr="SDR", isr="ISR", sir="SIR", sar="SAR", sdr_gain="SDR gain", sir_gain="SIR gain"
    )

    def run(
        self,
        estimate: Signal,
        reference: Signal | Images,
        context: Context,
        mixture: Signal | None = None,
    ) -> Scores:
        if isinstance(reference, Images):
            mixture, reference = mixture or reference.mixture, reference.as_signal()
        candidates = [_images(estimate, "estimate", reference)]
        if mixture is not None:
            candidates.append(_images(mixture, "mixture", reference))
        truth = _images(reference, "reference", reference)
        check_references(truth, count := estimate.sources, context)

        ratios = image_ratios(truth, np.concatenate(candidates), self.taps)
        rows, columns = best_pairs(ratios["sir" if len(truth) > 1 else "sdr"][:, :count])
        paired = [candidates[0][columns], *(each[0 * rows] for each in candidates[1:])]
        if self.window:
            size = min(max(round(self.window * reference.rate), 1), reference.length)
            figures, *before = (window_medians(truth, rows, e, self.taps, size) for e in paired)
        else:
            picks = (columns, -1)[: len(paired)]
            figures, *before = ({name: t[rows, n] for name, t in ratios.items()} for n in picks)
        for name in ("sdr", "sir") if before else ():
            figures[f"{name}_gain"] = figures[name] - before[0][name]
        return Scores(figures, {"reference": rows.tolist(), "estimate": columns.tolist()})


def _images(signal: Signal, role: str, reference: Signal) -> Array:
    """(sources, microphones, samples)."""
    width = microphones_of(signal, role, reference)
    if width != reference.channels_per_source:
        fix = "separate with --images, or `reference: all`" if role == "estimate" else "match them"
        raise FlowError(
            f"the {role} is at {counted(width, 'microphone')} but the reference is at "
            f"{reference.channels_per_source}: {fix}"
        )
    return signal.data.reshape(-1, width, signal.length)


def image_ratios(references: Array, estimates: Array, taps: int) -> dict[str, Array]:
    """Each figure for every pair, (references, estimates), from (count, microphones, samples).

    Each channel of an estimate is projected on the delayed copies of all the channels of one
    reference (its image plus spatial distortion), and of every reference (plus interference).
    """
    count, width, length = references.shape
    basis = unit_energy(references.reshape(-1, length))
    auto = correlate(basis, basis, taps)
    cross = correlate(basis, estimates.reshape(-1, length), taps)

    def energy_within(rows: slice) -> Array:
        return np.asarray(projected(auto[rows, rows], cross[rows]).reshape(-1, width).sum(axis=1))

    own = np.array([energy_within(slice(n * width, (n + 1) * width)) for n in range(count)])
    everything, total = energy_within(slice(None)), np.einsum("emt,emt->e", estimates, estimates)
    true = np.einsum("rmt,rmt->r", references, references)[:, None]
    # The true image lies in its own span, so it shares as much with the projection as with all.
    shared = np.einsum("rmt,emt->re", references, estimates)
    return {
        "sdr": decibels(true, total - 2 * shared + true),
        "isr": decibels(true, own - 2 * shared + true),
        "sir": decibels(own, everything - own),
        "sar": np.tile(decibels(everything, total - everything), (count, 1)),
    }

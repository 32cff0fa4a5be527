"""BSS Eval (Vincent, Gribonval and Févotte 2006) and SI-SDR (Le Roux and others 2019)."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.metrics.decibels import decibels, in_decibels
from flowbss.blocks.metrics.perceptual import MEASURES, Perceptual, require_installed
from flowbss.blocks.metrics.projections import (
    Taps,
    check_references,
    microphones_of,
    projected,
    unit_energy,
)
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_pairs
from flowbss.numerics.convolution import correlate
from flowbss.values.images import Images
from flowbss.values.scores import Quantity, Scores
from flowbss.values.signals import Signal


class BssEval(Block):
    """Score estimates against references, in dB: SDR, SIR, SAR and SI-SDR.

    Each row pairs a reference with an estimate, so that the mean SIR is highest. Gains are over
    the `mixture`, which by default is that of the Images, if the reference is such.
    Figures stop at 120 dB either way, so a perfect or a silent estimate still gets a number.
    """

    needs = FINISHED

    taps: Taps = 512
    microphone: int = Field(
        0, ge=0, description="Which microphone of the images and the mixture to compare with."
    )
    also: Annotated[list[Perceptual], AfterValidator(require_installed)] = Field(
        [], description="Measures of speech to add, on the same pairs. `pesq` needs its package."
    )

    quantities = (
        *in_decibels(sdr="SDR", sir="SIR", sar="SAR", si_sdr="SI-SDR"),
        *in_decibels(sdr_gain="SDR gain", sir_gain="SIR gain", si_sdr_gain="SI-SDR gain"),
        *(Quantity(name, name.upper(), best="highest") for name in MEASURES),
        *(Quantity(f"{name}_gain", f"{name.upper()} gain", best="highest") for name in MEASURES),
    )

    def run(
        self,
        estimate: Signal,
        reference: Signal | Images,
        context: Context,
        mixture: Signal | None = None,
    ) -> Scores:
        if isinstance(reference, Images):
            mixture, reference = mixture or reference.mixture, reference.at(self.microphone)
        candidates = [self._at_microphone(estimate, "estimate", reference)]
        if mixture is not None:
            candidates.append(self._at_microphone(mixture, "mixture", reference))
        truth = self._at_microphone(reference, "reference", reference)
        check_references(truth, count := len(candidates[0]), context)

        ratios = all_ratios(truth, np.vstack(candidates), self.taps)
        rows, columns = best_pairs(ratios["sir" if len(truth) > 1 else "sdr"][:, :count])
        figures = {name: table[rows, columns] for name, table in ratios.items()}
        if mixture is not None:
            gained = ("sdr", "sir", "si_sdr")
            figures |= {f"{name}_gain": figures[name] - ratios[name][rows, -1] for name in gained}
        for name in self.also:
            measure = partial(MEASURES[name], rate=reference.rate)
            figures[name] = np.array(list(map(measure, truth[rows], candidates[0][columns])))
            if mixture is not None:
                before = [measure(source, candidates[1][0]) for source in truth[rows]]
                figures[f"{name}_gain"] = figures[name] - before
        return Scores(figures, {"reference": rows.tolist(), "estimate": columns.tolist()})

    def _at_microphone(self, signal: Signal, role: str, reference: Signal) -> Array:
        """(sources, samples)."""
        width = microphones_of(signal, role, reference)
        if width > 1 and self.microphone >= width:
            raise FlowError(f"the {role} has no microphone {self.microphone}, only {width} from 0")
        return signal.data[self.microphone :: width] if width > 1 else signal.data


def all_ratios(references: Array, estimates: Array, taps: int) -> dict[str, Array]:
    """Each figure for every pair, (references, estimates), from signals as (count, samples).

    An estimate is split by projecting it on the delayed copies of one reference (the target) and
    of all (the target plus interference); the rest is artefacts. Only the parts' energies are
    needed, and a projection's energy is c^T G^-1 c, for the Gram matrix G and correlations c.
    """
    count = len(references)
    references, estimates = unit_energy(references), unit_energy(estimates)
    correlations = correlate(references, np.vstack([references, estimates]), taps)
    auto, cross = correlations[:, :count], correlations[:, count:]
    target = np.array([projected(auto[[n]][:, [n]], cross[[n]]) for n in range(count)])
    everything = projected(auto, cross)
    total, aligned = np.einsum("st,st->s", estimates, estimates), cross[..., 0] ** 2
    return {
        "sdr": decibels(target, total - target),
        "sir": decibels(target, everything - target),
        "sar": np.tile(decibels(everything, total - everything), (count, 1)),
        "si_sdr": decibels(aligned, total - aligned),
    }

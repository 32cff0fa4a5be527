"""BSS Eval (Vincent, Gribonval and Févotte 2006) and SI-SDR (Le Roux and others 2019)."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.metrics.decibels import decibels
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_pairs
from flowbss.numerics.convolution import correlate
from flowbss.values.scores import Scores
from flowbss.values.signals import Images, Signal

RIDGE = 1e-14  # keeps the projection defined when the references leave a band empty


class BssEval(Block):
    """Score estimates against references, in dB: SDR, SIR, SAR and SI-SDR.

    Each row pairs a reference with an estimate, so that the mean SIR is highest. Gains are over
    the `mixture`, which by default is the sum of the images where the reference is Images.
    Figures stop at 120 dB either way, so a perfect or a silent estimate still gets a number.
    """

    needs = FINISHED

    taps: int = Field(
        512, ge=1, le=4096, description="The length of the filter that SDR forgives on a source."
    )
    microphone: int = Field(
        0, ge=0, description="Which microphone of the images and the mixture to compare with."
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
        candidates = [
            self._at_microphone(estimate, "estimate", estimate.channels_per_source, reference)
        ]
        if mixture is not None:
            candidates.append(self._at_microphone(mixture, "mixture", mixture.channels, reference))
        truth = self._at_microphone(
            reference, "reference", reference.channels_per_source, reference
        )
        if (silent := np.flatnonzero(~truth.any(axis=1))).size:
            raise FlowError(f"reference {silent[0]} is silent, so nothing can be scored against it")
        if (count := len(candidates[0])) < len(truth):
            context.warn(f"only {counted(count, 'estimate')} for {len(truth)} references")

        ratios = all_ratios(truth, np.vstack(candidates), self.taps)
        rows, columns = best_pairs(ratios["sir" if len(truth) > 1 else "sdr"][:, :count])
        figures = {name: table[rows, columns] for name, table in ratios.items()}
        if mixture is not None:
            gained = ("sdr", "sir", "si_sdr")
            figures |= {f"{name}_gain": figures[name] - ratios[name][rows, -1] for name in gained}
        return Scores(figures, {"reference": rows.tolist(), "estimate": columns.tolist()})

    def _at_microphone(self, signal: Signal, role: str, width: int, reference: Signal) -> Array:
        """(sources, samples), out of a signal that has `width` channels for each source."""
        if signal.rate != reference.rate:
            raise FlowError(
                f"the {role} is at {signal.rate:g} Hz but the reference at {reference.rate:g} Hz: "
                "resample one of them"
            )
        if signal.length != reference.length:
            raise FlowError(
                f"the {role} has {signal.length} samples but the reference has "
                f"{reference.length}: trim them to one length"
            )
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
    references, estimates = _unit_energy(references), _unit_energy(estimates)
    correlations = correlate(references, np.vstack([references, estimates]), taps)
    auto, cross = correlations[:, :count], correlations[:, count:]
    target = np.array([_projected(auto[[n]][:, [n]], cross[[n]]) for n in range(count)])
    everything = _projected(auto, cross)
    total, aligned = np.einsum("st,st->s", estimates, estimates), cross[..., 0] ** 2
    return {
        "sdr": decibels(target, total - target),
        "sir": decibels(target, everything - target),
        "sar": np.tile(decibels(everything, total - everything), (count, 1)),
        "si_sdr": decibels(aligned, total - aligned),
    }


def _projected(auto: Array, cross: Array) -> Array:
    """The energy of each estimate that lies in the span of the references' delayed copies.

    Correlations are (references, references, taps) and (references, estimates, taps).
    """
    from flowbss.blocks.metrics.toeplitz_kernels import schur_steps

    count, _, taps = auto.shape
    first_rows = auto.transpose(1, 2, 0).reshape(count, -1)
    for ridge in RIDGE * 100.0 ** np.arange(8):
        loaded = first_rows + ridge * np.eye(*first_rows.shape)
        if np.linalg.eigvalsh(loaded[:, :count])[0] < ridge / 2:
            continue
        upper = np.linalg.solve(np.linalg.cholesky(loaded[:, :count]), loaded)
        lower, targets = upper.copy(), cross.transpose(1, 2, 0).reshape(-1, count * taps).copy()
        stretches = ((lag, min(lag + 64, taps)) for lag in range(0, taps, 64))  # for Ctrl-C
        if all(schur_steps(upper, lower, targets, *stretch) for stretch in stretches):
            break
    return np.asarray(np.sum(targets**2, axis=1))


def _unit_energy(signals: Array) -> Array:
    norms = np.sqrt(np.einsum("st,st->s", signals, signals))[:, None]
    return np.asarray(signals / np.where(norms > 0, norms, 1))

"""BSS Eval (Vincent, Gribonval and Févotte 2006) and SI-SDR (Le Roux and others 2019)."""

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.context import Context
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.numerics.convolution import correlate
from flowbss.scores import Scores
from flowbss.values import Images, Signal

LIMIT_DB = 120  # beyond this the figures would be rounding error
RIDGE = 1e-14  # keeps the projection defined when the references leave a band empty


class BssEval(Block):
    """Score estimates against references, in dB: SDR, SIR, SAR and SI-SDR.

    Each row pairs a reference with an estimate, so that the mean SIR is highest. Gains are over
    the `mixture`, which by default is the sum of the images where the reference is Images.
    Figures stop at 120 dB either way, so a perfect or a silent estimate still gets a number.
    """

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
        candidates = [self._at_microphone(estimate, "estimate", estimate.microphones, reference)]
        if mixture is not None:
            candidates.append(self._at_microphone(mixture, "mixture", mixture.channels, reference))
        truth = self._at_microphone(reference, "reference", reference.microphones, reference)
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


def best_pairs(table: Array) -> tuple[Array, Array]:
    """The rows and columns, each used at most once, with the largest sum."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(table, maximize=True)


def all_ratios(references: Array, estimates: Array, taps: int) -> dict[str, Array]:
    """Each figure for every pair, (references, estimates), from signals as (count, samples).

    An estimate is split by projecting it on the delayed copies of one reference (the target) and
    of all (the target plus interference); the rest is artefacts. Only the parts' energies are
    needed, and a projection's energy is c^T G^-1 c, for the Gram matrix G and correlations c.
    """
    count = len(references)
    references, estimates = _unit_energy(references), _unit_energy(estimates)
    correlations = correlate(references, np.vstack([references, estimates]), taps)
    auto, cross = correlations[:, :count], correlations[:, count:].swapaxes(1, 2)
    gram = _gram(auto)
    target = np.array([_projected(gram[n, :, n], cross[n]) for n in range(count)])
    everything = _projected(gram.reshape(count * taps, -1), cross.reshape(count * taps, -1))
    total, aligned = np.sum(estimates**2, axis=1), cross[:, 0] ** 2
    return {
        "sdr": decibels(target, total - target),
        "sir": decibels(target, everything - target),
        "sar": np.tile(decibels(everything, total - everything), (count, 1)),
        "si_sdr": decibels(aligned, total - aligned),
    }


def _gram(correlations: Array) -> Array:
    """[i, k, j, l]: the inner product of reference i delayed by k with reference j delayed by l."""
    both_ways = np.concatenate([correlations[..., :0:-1], correlations.swapaxes(0, 1)], axis=-1)
    windows = np.lib.stride_tricks.sliding_window_view(both_ways, correlations.shape[-1], axis=-1)
    return np.ascontiguousarray(windows[:, :, ::-1].swapaxes(1, 2))


def _projected(gram: Array, correlations: Array) -> Array:
    """Each estimate's projected energy, for correlations (delayed references, estimates)."""
    from scipy.linalg import cholesky, solve_triangular

    for ridge in RIDGE * 100.0 ** np.arange(8):
        loaded = gram.copy()
        loaded.flat[:: len(gram) + 1] += ridge
        try:
            lower = cholesky(loaded.T, lower=True, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:
            continue
        break
    coordinates = solve_triangular(lower, correlations, lower=True, check_finite=False)
    return np.asarray(np.sum(coordinates**2, axis=0))


def _unit_energy(signals: Array) -> Array:
    norms = np.sqrt(np.einsum("st,st->s", signals, signals))[:, None]
    return np.asarray(signals / np.where(norms > 0, norms, 1))


def decibels(wanted: Array, unwanted: Array) -> Array:
    ratio = np.maximum(wanted, 1e-300) / np.maximum(unwanted, 1e-100)
    return np.asarray(np.clip(10 * np.log10(ratio), -LIMIT_DB, LIMIT_DB))

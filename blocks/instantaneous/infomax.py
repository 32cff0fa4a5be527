"""Infomax (Bell and Sejnowski 1995; Bendermel 2017, section 3.5.2)."""

from typing import Literal

import numpy as np
from pydantic import Field

from flowbss.authoring.context import Context
from flowbss.authoring.iteration import Iterations, iterate
from flowbss.blocks.instantaneous.components import Components, Instantaneous, Whitened
from flowbss.blocks.instantaneous.likelihood import Descent, QuasiNewton, Score, solve_pairs
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.values.signals import Signal

# The linear part, gain and sharpness of the score. For an output f(u), the score is -f''/f'.
SCORES = {"extended": (1.0, 1.0, 1.0), "tanh": (0.0, 2.0, 1.0), "logistic": (0.0, 1.0, 0.5)}
TOLERANCES = {"quasi_newton": 1e-4, "natural": 1e-4, "plain": 0.03}  # plain's steps stay noisy
OPERATIONS_A_CALL = 10**8  # the kernel returns this often, for Ctrl-C
RUNAWAY = 1e3  # a weight that no source of whitened data calls for


class Infomax(Instantaneous):
    """Find the sources that are most likely, by Bell and Sejnowski's information maximisation.

    It centres and whitens for itself. The sources come at unit variance, strongest first.
    """

    rule: Literal["quasi_newton", "natural", "plain"] = Field(
        "quasi_newton",
        description="All seek the same maximum. quasi_newton (Ablin, Cardoso and Gramfort 2018) is "
        "by far the fastest; natural is Amari's gradient; plain goes a sample at a time.",
    )
    nonlinearity: Literal["extended", "tanh", "logistic"] = Field(
        "extended",
        description="tanh and logistic outputs suit peaked sources only, such as speech. extended "
        "also finds flat (sub-Gaussian) ones, such as mains hum.",
    )
    learning_rate: float = Field(1e-4, gt=0, le=1, description="Of the plain rule.")
    shuffle: bool = Field(
        True, description="Whether the plain rule takes the samples in a new order on each pass."
    )
    iterations: Iterations = 500
    tolerance: float | None = Field(
        None,
        ge=0,
        description="Stop once the gradient is under this, and warn if it never is; null is 1e-4. "
        "For the plain rule it bounds the distance left, and null is 0.03. 0 runs exactly "
        "`iterations` passes, without a warning.",
    )

    def run(self, signal: Signal, context: Context) -> Components[Signal]:
        white = Whitened(signal, self.sources, context)
        linear, gain, sharpness = SCORES[self.nonlinearity]
        score = Score(linear, np.full(len(white.data), gain), sharpness)
        solver: Descent
        if self.rule == "plain":
            rng = context.rng if self.shuffle else None
            solver = SampleBySample(white.data, score, self.learning_rate, rng)
        else:
            solver = (Descent if self.rule == "natural" else QuasiNewton)(white.data, score)
        tolerance = TOLERANCES[self.rule] if self.tolerance is None else self.tolerance
        history = iterate(solver.step, self.iterations, tolerance, context)
        sources = white.components(solver.matrix, self.restore_mean)
        return Components(sources, sources.record, history)


class SampleBySample(Descent):
    """W += rate (W^-T - psi(W x) x^T) for each sample x (Bendermel 2017, eq. 3.19).

    A step is one pass over the data, and gives Newton's estimate of the way left to go.
    """

    def __init__(
        self, white: Array, score: Score, rate: float, rng: "np.random.Generator | None"
    ) -> None:
        super().__init__(white, score)
        self._rate, self._rng = rate, rng

    def step(self) -> float:
        from flowbss.numerics.network_kernels import learn_by_samples

        (count, length), score, matrix = self.white.shape, self.score, self.matrix
        order = self._rng.permutation(length) if self._rng else np.arange(length)
        batch = max(OPERATIONS_A_CALL // (count + 2) ** 3, 1)
        for start in range(0, length, batch):
            samples = self.white.T[order[start : start + batch]]
            learn_by_samples(
                matrix, samples, self._rate, score.linear, score.gains, score.sharpness
            )
        if not np.abs(matrix).max() < RUNAWAY:
            raise FlowError(f"diverged with a `learning_rate` of {self._rate:g}: use a smaller one")
        self._arrive(matrix, score.moments(matrix, self.white))
        # The gradient is never free of this rule's noise, and is as small on a plateau.
        return float(np.abs(solve_pairs(score.curvatures(self.moments), self.gradient)).max())

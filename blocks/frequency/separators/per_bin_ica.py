"""Independent component analysis in each frequency bin on its own."""

from collections.abc import Callable
from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from flowbss.authoring.context import Context
from flowbss.authoring.iteration import iterate
from flowbss.authoring.separator import (
    Separated,
    Separator,
    check_frames,
    check_source_count,
    demixed,
    resumed,
)
from flowbss.blocks.frequency.separators.davies import Davies
from flowbss.blocks.frequency.separators.natural_gradient import NaturalGradient
from flowbss.blocks.frequency.separators.previous_bin import BinLearner, from_previous_bin
from flowbss.blocks.frequency.separators.step_control import (
    StepControl,
    input_magnitudes,
    overall_level,
    relative_steps,
)
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.fixed_point import FixedPoint, complex_step, decorrelate
from flowbss.numerics.linalg import adjoint, covariance, multiply, nearest_whitening, principal_axes
from flowbss.numerics.spatial import Laplace, SourceModel
from flowbss.values.signals import Spectrogram

RULES_THAT_READ = {
    "update": ["auxiliary"],
    "step": ["natural_gradient"],
    "step_control": ["natural_gradient"],
    "influence": ["natural_gradient"],
    "start": ["natural_gradient", "fastica"],
    "jump": ["davies"],
}


class PerBinIca(Separator):
    """Separate each bin on its own. Their orders differ, so `align_permutations` follows.

    `start`, `influence` and `jump` are the older ways to keep the bins in one order. With fewer
    `sources` than channels, every rule but the auxiliary one keeps the principal components.
    """

    takes_gpu_arrays = True

    rule: Literal["auxiliary", "natural_gradient", "fastica", "davies"] = Field(
        "auxiliary",
        description="The auxiliary function of Ono and Miyabe; Smaragdis's natural gradient, frame "
        "by frame; complex FastICA; or Mitianoudis and Davies's fixed point, in which a source's "
        "bins share a time envelope.",
    )
    step: float = Field(
        0.003,
        gt=0,
        lt=1,
        description="natural_gradient: the step, or the longest of those that vary.",
    )
    step_control: StepControl = Field(
        "fixed",
        description="natural_gradient: `frame` shortens the step as the input grows louder, in "
        "each bin and frame; `levels` gives each bin one of ten steps by its mean magnitude (Kim "
        "and Park). Both need bins that are not whitened.",
    )
    influence: float = Field(
        0,
        ge=0,
        lt=1,
        description="natural_gradient: the share of a bin's update that the next takes too.",
    )
    start: Literal["input", "previous_bin"] = Field(
        "input",
        description="natural_gradient and fastica: start every bin from the input as it is, or "
        "learn them in turn, each from the result of the one below.",
    )
    jump: bool = Field(
        True, description="davies: reorder each bin by the likelihood ratio in every iteration."
    )

    @model_validator(mode="after")
    def _ignores_nothing(self) -> Self:
        for name, rules in RULES_THAT_READ.items():
            if (
                self.rule not in rules
                and getattr(self, name) != PerBinIca.model_fields[name].default
            ):
                raise FlowError(
                    f"has no use for `{name}` with `rule: {self.rule}`: leave it out, or use the "
                    f"rule {' or '.join(rules)}"
                )
        if self.influence and self.start == "previous_bin":
            raise FlowError(
                "has no use for `influence` with `start: previous_bin`, which learns one bin at a "
                "time: leave one of them out"
            )
        return self

    def suits_gpu(self) -> bool:
        return super().suits_gpu() and self.rule == "auxiliary"

    def source_model(self, spectrogram: Spectrogram, context: Context) -> SourceModel:
        return Laplace()

    def run(self, spectrogram: Spectrogram, context: Context) -> Separated:
        if self.rule == "auxiliary":
            return super().run(spectrogram, context)
        check_source_count(self.sources, spectrogram.channels)
        check_frames(spectrogram)
        spectrogram = resumed(spectrogram, context)
        level = overall_level(spectrogram.data)
        spectra = spectrogram.data / level
        bases = learning_bases(spectra, self.sources, white=self.rule != "natural_gradient")
        learner = self._learner(multiply(bases, spectra))
        if self.start == "previous_bin":
            matrices, history = from_previous_bin(
                learner, bases, self.iterations, self.tolerance, context
            )
        else:
            identity = np.eye(bases.shape[1], dtype=np.complex128)
            every_bin = learner(slice(None), np.tile(identity, (len(bases), 1, 1)))
            history = iterate(every_bin.step, self.iterations, self.tolerance, context)
            matrices = every_bin.matrices
        sources = demixed(spectrogram, matrices @ bases / level, context)
        return Separated(sources, sources.record, history)

    def _learner(self, spectra: Array) -> Callable[[slice, Array], BinLearner]:
        """What makes the rule's learner, given some bins and their first matrices."""
        if self.rule == "fastica":
            return lambda bins, start: FixedPoint(
                decorrelate(start), partial(complex_step, white=spectra[bins])
            )
        if self.rule == "davies":
            return lambda bins, start: Davies(spectra[bins], start, self.jump)
        steps = self.step * relative_steps(input_magnitudes(spectra), self.step_control)
        return lambda bins, start: NaturalGradient(
            spectra[bins], steps[bins], start, self.influence
        )


def learning_bases(spectra: Array, sources: int | None, white: bool) -> Array:
    """Matrices (bins, sources, channels) that reduce each bin to `sources`, and may whiten it.

    Where no channel is dropped, the result lies as near the channels as it can.
    """
    bins, channels, _ = spectra.shape
    if white:
        return nearest_whitening(covariance(spectra), sources)
    if (sources or channels) < channels:
        return adjoint(principal_axes(covariance(spectra))[1])[:, :sources]
    return np.tile(np.eye(channels), (bins, 1, 1))

"""Saved graphs say `type: per_bin_ica, rule: davies`, and so on. This runs the block they mean."""

from typing import Literal, Self

from pydantic import Field, model_validator

from flowbss.authoring.context import Context
from flowbss.authoring.separator import Separated, Separator
from flowbss.authoring.traits import Traits
from flowbss.blocks.frequency.separators.bin_separator import BinSeparator, Start
from flowbss.blocks.frequency.separators.complex_fastica import ComplexFastica
from flowbss.blocks.frequency.separators.davies import Davies
from flowbss.blocks.frequency.separators.natural_gradient import NaturalGradient, StepControl
from flowbss.errors import FlowError
from flowbss.values.signals import Spectrogram

BLOCKS: dict[str, type[BinSeparator]] = {
    "natural_gradient": NaturalGradient,
    "fastica": ComplexFastica,
    "davies": Davies,
}
PASSED_ON = "Passed to the block that `rule` names."


class RuleSwitch(Separator):
    """The parameters with which `per_bin_ica` stands for another block."""

    rule: Literal["auxiliary", "natural_gradient", "fastica", "davies"] = Field(
        "auxiliary",
        description="Any other runs `natural_gradient`, `complex_fastica` or `davies` instead. In "
        "a new graph, name that block.",
    )
    step: float = Field(0.003, gt=0, lt=1, description=PASSED_ON)
    step_control: StepControl = Field("fixed", description=PASSED_ON)
    influence: float = Field(0, ge=0, lt=1, description=PASSED_ON)
    start: Start = Field("input", description=PASSED_ON)
    jump: bool = Field(True, description=PASSED_ON)

    @model_validator(mode="after")
    def _ignores_nothing(self) -> Self:
        self._other_block()
        return self

    def _other_block(self) -> BinSeparator | None:
        block = BLOCKS.get(self.rule)
        given = self.model_dump(
            include=set(RuleSwitch.model_fields) - {"rule"}, exclude_defaults=True
        )
        for name in sorted(given.keys() - (block or Separator).model_fields.keys()):
            raise FlowError(f"has no use for `{name}` with `rule: {self.rule}`: leave it out")
        return block(**given) if block else None

    def suits_gpu(self) -> bool:
        return super().suits_gpu() and self.rule == "auxiliary"

    def traits_of(self, kind: type | None) -> Traits | None:
        other = self._other_block()
        return other.traits_of(kind) if other else self.gives

    def run(self, spectrogram: Spectrogram, context: Context) -> Separated:
        other = self._other_block()
        return other.run(spectrogram, context) if other else super().run(spectrogram, context)

"""Branches. An output may be empty, and a block whose input is empty is skipped."""

from typing import Generic, NamedTuple, TypeVar

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT

Value = TypeVar("Value")


class Switched(NamedTuple, Generic[Value]):
    enabled: Value | None
    disabled: Value | None


class Switch(Block):
    """Send a value down one of two branches, as a parameter says. The other does not run."""

    takes_gpu_arrays = True
    branching = "routes"
    gives = AS_INPUT

    enabled: bool = Field(description="Which of the two outputs gets the value.")

    def run(self, signal: Value) -> Switched[Value]:
        return Switched(signal, None) if self.enabled else Switched(None, signal)


class Merge(Block):
    """Join branches again: give the first input whose branch ran.

    Of branches that all run, it would drop all but one. `sum` and `stack` keep them all.
    """

    takes_gpu_arrays = True
    branching = "merges"
    gives = AS_INPUT

    def run(self, branches: list[Value]) -> Value:
        return branches[0]

"""Branches. An output may be empty, and a block whose input is empty is skipped."""

from typing import NamedTuple

from pydantic import Field

from flowbss.block import Block
from flowbss.values import Signal


class Switched(NamedTuple):
    enabled: Signal | None
    disabled: Signal | None


class Switch(Block):
    """Send a signal down one of two branches, as a parameter says. The other does not run."""

    takes_gpu_arrays = True

    enabled: bool = Field(description="Which of the two outputs gets the signal.")

    def run(self, signal: Signal) -> Switched:
        return Switched(signal, None) if self.enabled else Switched(None, signal)


class Merge(Block):
    """Join branches again: give the first input whose branch ran."""

    takes_gpu_arrays = True

    def run(self, branches: list[Signal]) -> Signal:
        return branches[0]

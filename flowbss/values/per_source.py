"""How a value type says that it follows the order of a method's sources."""

from abc import ABC, abstractmethod
from typing import Self

from flowbss.numerics import Array


class PerSource(ABC):
    """A value with one entry for each source, such as their turns or their directions.

    The sources of a long recording are reordered, so that each keeps one track in every segment.
    An output of this type that has as many `sources` is reordered with them.
    """

    @property
    @abstractmethod
    def sources(self) -> int:
        """How many entries it has."""

    @abstractmethod
    def permute(self, order: Array) -> Self:
        """A value whose entry n is this one's entry `order[n]`."""

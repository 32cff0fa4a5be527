"""When a wire carries a value, as a formula over the choices that blocks make during a run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

MOST_CHOICES = 100  # in one formula, as a chain of branches multiplies them


class Choice(NamedTuple):
    """The block or wire `name` takes `option`, which is one of so many `options`."""

    name: str
    option: int = 0
    options: int = 2


@dataclass(frozen=True)
class Condition:
    """It holds if all the choices of any one of its `cases` are made."""

    cases: frozenset[frozenset[Choice]]

    @classmethod
    def of(cls, *choices: Choice) -> "Condition":
        return cls(frozenset([frozenset(choices)]))

    def __and__(self, other: "Condition") -> "Condition":
        joined = (first | second for first in self.cases for second in other.cases)
        return Condition(frozenset(filter(_is_possible, joined)))

    def __or__(self, other: "Condition") -> "Condition":
        """Where the cases cover all the branches of a block, its choice drops out."""
        either = Condition(self.cases | other.cases)
        if either.is_unwieldy or len(either.cases) < 2:
            return either
        shared = Condition.of(*frozenset.intersection(*either.cases))
        return shared if shared.implies(either) else either

    def implies(self, other: "Condition") -> bool:
        return all(_always_hold(_given(other.cases, case)) for case in self.cases)

    @property
    def is_unwieldy(self) -> bool:
        return sum(map(len, self.cases)) > MOST_CHOICES

    def bounded(self, name: str) -> "Condition":
        """One new choice in its place if it is too long. That can only hide a warning."""
        return Condition.of(Choice(name)) if self.is_unwieldy else self


ALWAYS, NEVER = Condition.of(), Condition(frozenset())


def _is_possible(case: frozenset[Choice]) -> bool:
    return len({choice.name for choice in case}) == len(case)


def _given(cases: Iterable[frozenset[Choice]], made: frozenset[Choice]) -> set[frozenset[Choice]]:
    """What is still open of the cases, once some choices are `made`."""
    return {case - made for case in cases if _is_possible(case | made)}


def _always_hold(cases: set[frozenset[Choice]]) -> bool:
    """Whether one of them holds whatever is chosen. It tries each option of one choice in turn."""
    if not cases or frozenset() in cases:
        return bool(cases)
    shortest = min(cases, key=len)
    choice = min(shortest)
    options = (frozenset([choice._replace(option=n)]) for n in range(choice.options))
    return all(_always_hold(_given(cases, made)) for made in options)

"""Errors that the user's input causes, and the wording that they share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple


class FlowError(ValueError):
    """The input was wrong. The message gives the cause and, where there is one, the fix."""


class FlowWarning(UserWarning):
    """A run finished, with something that its user should know."""


class Place(NamedTuple):
    """Where something was written: a file and a line, an option such as `--set`, or nowhere."""

    source: str = ""
    line: int | None = None

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


class Fault(NamedTuple):
    """One mistake in a graph."""

    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place.source else self.message


class GraphError(FlowError):
    """Every fault of a graph, in the order of their lines."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        unique = dict.fromkeys(faults)
        self.faults = sorted(unique, key=lambda fault: (fault.place.source, fault.place.line or 0))
        super().__init__(self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class ParameterError(FlowError):
    """Wrong parameters of one block, as pairs of a parameter's name and a message."""

    def __init__(self, block: str, problems: Sequence[tuple[str, str]]) -> None:
        self.block, self.problems = block, problems
        super().__init__(block, problems)

    def __str__(self) -> str:
        return "\n".join(f"{self.block}: {message}" for _, message in self.problems)


def suggest(wrong: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """The fix for a name that is not among `known`: the nearest one, or else all of them."""
    names = list(known)
    if near := get_close_matches(wrong.lower(), names, n=1):
        return f"did you mean `{near[0]}`?"
    if otherwise:
        return otherwise
    return f"choose from {listing(names)}" if names else "there are none"


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names in backticks with commas between them."""
    quoted = [f"`{name}`" for name in names]
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "")


def counted(count: int, noun: str) -> str:
    """`1 channel`, `2 channels`."""
    return f"{count} {noun}" + ("" if count == 1 else "s")

"""Names that a file must be able to tell apart."""

from collections.abc import Callable, Iterable


def distinct(names: Iterable[str], taken: Callable[[str], bool] = lambda _: False) -> list[str]:
    """`names`, with `_2` and so on after any that is `taken`, or repeats another in any case."""
    wanted = list(names)
    given: dict[str, str] = {}
    spoken_for = {name.casefold() for name in wanted}
    for name in wanted:
        free, number = name, 1
        while free.casefold() in (given if number == 1 else spoken_for | {*given}) or taken(free):
            free = f"{name}_{(number := number + 1)}"
        given[free.casefold()] = free
    return list(given.values())

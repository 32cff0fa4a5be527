"""A separator's result after each of its iterations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from flowbss.errors import counted
from flowbss.values.devices import to_host
from flowbss.values.display import Shown
from flowbss.values.signals import Spectrogram

Estimate = Callable[[], Spectrogram]


@dataclass(frozen=True, eq=False, repr=False)
class Iterates(Shown):
    """`iterates[k]` is the sources after iteration k + 1. Each is worked out when it is read."""

    estimates: Sequence[Estimate]
    converged: bool

    def __len__(self) -> int:
        return len(self.estimates)

    def __getitem__(self, index: int) -> Spectrogram:
        return to_host(self.estimates[index]())

    def __iter__(self) -> Iterator[Spectrogram]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Iterates({counted(len(self), 'iteration')})"

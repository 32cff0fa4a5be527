"""What separating a recording returns."""

from typing import Any

from flowbss.values.piecewise import Piecewise
from flowbss.wiring.scheduler import Result


class RecordingResult(Result):
    """A method's outputs by name. A long recording's signals stay on disk until they are read.

    `stored` has each output as it is kept, with every signal as a Piecewise.
    """

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        return value.whole() if isinstance(value, Piecewise) else value

    def __contains__(self, name: object) -> bool:
        return name in self._values

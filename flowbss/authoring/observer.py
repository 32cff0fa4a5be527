"""How a caller follows a run."""

import warnings
from collections.abc import Mapping
from typing import Any

from flowbss.errors import FlowWarning


class Observer:
    """Is told of a run's progress and warnings. This one is quiet, and warns as Python does."""

    def progress(self, block: str, done: int, total: int | None) -> None:
        """`block` has started (`total` is None), or has done `done` steps of `total`."""

    def gave(self, block: str, outputs: Mapping[str, Any]) -> None:
        """A block of a graph has run, and these are its outputs by port, perhaps on a GPU."""

    def warning(self, message: str) -> None:
        warnings.warn(message, FlowWarning, stacklevel=2)


class Quiet(Observer):
    """Shows no warning. The run still lists them, for a caller who reports them otherwise."""

    def warning(self, message: str) -> None:
        pass

"""What blocks gave in earlier runs, in a bounded memory. `reuse.py` decides what still holds."""

import io
import pickle
import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from flowbss.authoring.context import ContextCall
from flowbss.numerics.devices import is_on_host
from flowbss.values.ownership import is_sealed, size_in_memory

DEFAULT_LIMIT = 500_000_000  # bytes: holds a few minutes of spectra, and leaves a laptop room
MOST_RECEIPTS = 5000  # they are small, but a long session must not grow without bound
OVERHEAD = 1000  # bytes that any value is taken to cost
PLAIN = frozenset({str, int, float, bool, tuple, list, dict})


@dataclass(frozen=True, eq=False)
class Receipt:
    """One run of one block: all but its outputs, which are larger and so are dropped sooner."""

    calls: list[ContextCall]
    files: dict[Path, object]  # the state of each that it read
    seconds: float


class Snapshot:
    """A value as it is now, whatever is done to it later. Read-only arrays are not copied."""

    def __init__(self, value: object) -> None:
        self._shared: list[Any] = []
        file = io.BytesIO()
        _Sharing(file, self._shared).dump(value)
        self._pickled = file.getvalue()
        arrays = (each for each in self._shared if _is_array(each))
        self.size = OVERHEAD + len(self._pickled) + sum(map(size_in_memory, arrays))

    def restored(self) -> Any:
        return _Restoring(io.BytesIO(self._pickled), self._shared).load()


class Cache:
    """Holds up to `limit` bytes of values. Those that were read longest ago make way first."""

    def __init__(self, limit: float = DEFAULT_LIMIT) -> None:
        self.limit, self.size = limit, 0
        self._lock = threading.Lock()
        self._receipts: OrderedDict[Hashable, Receipt] = OrderedDict()
        self._values: OrderedDict[tuple[Receipt, str], Snapshot] = OrderedDict()
        self.code: dict[type, tuple[object, object]] = {}  # a user's block: fingerprint, version

    def clear(self) -> None:
        """Forget every earlier run, and free its memory."""
        with self._lock:
            self._receipts.clear()
            self._values.clear()
            self.code, self.size = {}, 0

    def receipt(self, key: Hashable) -> Receipt | None:
        return self._receipts.get(key)

    def value(self, receipt: Receipt, port: str) -> Snapshot | None:
        return self._values.get((receipt, port))

    def keep_receipt(self, key: Hashable, receipt: Receipt) -> None:
        with self._lock:
            self._receipts[key] = receipt
            self._receipts.move_to_end(key)
            if len(self._receipts) > MOST_RECEIPTS:
                self._receipts.popitem(last=False)

    def keep_value(self, receipt: Receipt, port: str, snapshot: Snapshot) -> None:
        with self._lock:
            if (old := self._values.pop((receipt, port), None)) is not None:
                self.size -= old.size
            if snapshot.size <= self.limit:
                self._values[receipt, port] = snapshot
                self.size += snapshot.size
            while self._values and self.size > self.limit:
                self.size -= self._values.popitem(last=False)[1].size

    def __repr__(self) -> str:
        return f"Cache({self.size / 1e6:.0f} of {self.limit / 1e6:.0f} MB)"


cache = Cache()  # the one that `Graph.run` uses


def _is_array(obj: object) -> bool:
    return not isinstance(obj, type) and (isinstance(obj, np.ndarray) or not is_on_host(obj))


class _Sharing(pickle.Pickler):
    """Sets aside what cannot change, and what counts by its identity, as a record's origin does."""

    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file, protocol=5)
        self._shared = shared

    def persistent_id(self, obj: Any) -> int | None:
        if type(obj) in PLAIN:
            return None
        unique = type(obj) is object or isinstance(obj, type | FunctionType)
        if not (unique or (_is_array(obj) and is_sealed(obj))):
            return None
        self._shared.append(obj)
        return len(self._shared) - 1


class _Restoring(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: list[Any]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, pid: int) -> Any:
        return self._shared[pid]

"""A value's array is its own: nobody else can write to it."""

from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host, on_host


class AsArray:
    """Lets `np.asarray` take a value as its `data`."""

    data: Array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(on_host(self.data), dtype, copy=copy)


def private(array: Array, dtype: DTypeLike, order: Literal["C", "K"] = "K") -> Array:
    """A read-only `array` of `dtype`. It is a copy, unless its memory is sealed already."""
    return sealed(array.astype(dtype, order=order, copy=not is_sealed(array)))


def sealed(array: Array) -> Array:
    """Give up writing to an array that was just made, so that a value takes it without a copy."""
    for owner in _owners(array):
        owner.flags.writeable = False
    return array


def is_sealed(array: Array) -> bool:
    return not any(owner.flags.writeable for owner in _owners(array))


def size_in_memory(array: Array) -> int:
    """The bytes that it keeps alive: for a view, those of the whole array."""
    return max(owner.nbytes for owner in (array, *_owners(array)))


def _owners(array: Array) -> list[Array]:
    """The array and those that it is a view of. CuPy's have no flag to set."""
    if not is_on_host(array):
        return []
    return [array, *(_owners(array.base) if isinstance(array.base, np.ndarray) else ())]

"""Arrays that may be on a GPU.

NumPy hands a call with a CuPy array to CuPy's function of the same name, and makes a new array
wherever `like=` lies, so one piece of array code serves both. Only bulk data goes to the GPU.
Matrices, orders and other small results stay on the host, and cross over with these functions.
"""

from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from flowbss.numerics import Array


def is_on_host(array: Any) -> bool:
    return not hasattr(array, "__cuda_array_interface__")


def on_host(array: Any) -> Array:
    """`array` as NumPy's, copied only if it is on a GPU."""
    array = from_tensor(array)
    return cast(Array, array if is_on_host(array) else array.get())


def from_tensor(array: Any) -> Any:
    """A torch tensor as NumPy's array, wherever it is and without its gradient. All else stays."""
    return array.numpy(force=True) if hasattr(array, "requires_grad") else array


def on_device_of(other: Array, array: Any, dtype: DTypeLike | None = None) -> Array:
    """`array` wherever `other` is, copied only if it is elsewhere or of another `dtype`."""
    return np.asarray(array, dtype, like=other)

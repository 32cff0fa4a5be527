"""Maths that several blocks share. Nothing here imports the rest of flowbss.

Modules named `*_kernels` import numba, which is slow to load: import them inside the function
that calls them.
"""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

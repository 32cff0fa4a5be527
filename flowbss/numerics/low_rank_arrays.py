"""The Itakura-Saito NMF of `low_rank.py` as plain array code.

The kernels of the same names are tested against it, and their module has the shapes.
"""

import numpy as np

from flowbss.numerics import Array

FLOOR = np.float32(1e-3)  # of a bin's mean power: without it, a few near-silent frames would decide
TINY = np.float32(1e-12)  # keeps every factor clear of zero and of slow denormal numbers

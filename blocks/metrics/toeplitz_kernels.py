"""Projections on delayed copies of signals, whose Gram matrix is block Toeplitz."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.compiling import kernel


@kernel
def schur_steps(upper: Array, lower: Array, targets: Array, first: int, last: int) -> bool:
    """Turn `targets` into U^-T targets, in place, where U^T U is a block Toeplitz matrix.

    The generalised Schur algorithm (Kailath and Sayed 1995) gives U a block row at a time, in
    lags^2 steps where Cholesky's takes lags^3, and is as stable. This does the rows from `first`
    to `last`. upper and lower (signals, lags * signals) are the matrix's generators; targets is
    (count, lags * signals). Returns False if the matrix is not positive definite.
    """
    signals, size = upper.shape
    for lag in range(first, last):
        start = lag * signals  # `upper` moves right by a block each time, so it is read unshifted
        for j in range(signals):
            a = upper[j, j : size - start]
            for i in range(signals if lag else 0):
                b = lower[i, start + j :]
                ratio = b[0] / a[0]
                if not abs(ratio) < 1:
                    return False
                cosine = np.sqrt((1 - ratio) * (1 + ratio))
                for k in range(len(a)):  # a hyperbolic rotation, in its stable mixed form
                    a[k] = (a[k] - ratio * b[k]) / cosine
                    b[k] = cosine * b[k] - ratio * a[k]
            for n in range(len(targets)):
                rest = targets[n, start + j :]
                solved = rest[0] / a[0]
                for k in range(len(a)):
                    rest[k] -= solved * a[k]
                rest[0] = solved
    return True

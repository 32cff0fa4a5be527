"""The curve with few jumps and few bends that agrees with most measurements of a clock's slip.

With slip = smooth + jumps, it minimises

    sum of |link's error| + JUMP_COST sum of |step in jumps| + BEND_COST sum of |bend in smooth|

by iteratively reweighted least squares. That has one minimum. The last steps then take the
logarithm of each term, which leaves few jumps and bends, where the sum leaves many small ones.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.clocks import MAX_DRIFT
from flowbss.numerics.fingerprints import Links

JUMP_COST, BEND_COST = 4, 12  # in links: it takes more than these, so one wrong link makes neither
TIE_BREAK = 1.01  # the last jump's cost over the first's, or a jump is spread over equal places
PRECISION = 1e-5  # seconds: a link's error, where all goes well
# Of a link, a jump and a bend, in PRECISION: under these a term is a square, for finite weights.
CORNERS = 1, 0.02, 0.002
CONVEX_STEPS, LOG_STEPS = 40, 20  # the logarithm has many minima, so it starts from the sum's
LOG_CORNER = 10  # times a term's corner: beyond this it grows as its logarithm
DAMPING = 1e-9  # a pull towards the last step's solution: after a long jump, nothing else holds it
BRIEFEST_DRIFT = 5  # seconds with links: a median over these removes a ramp of one or two


def slip_curve(links: Links, times: Array, drift: float) -> tuple[Array, Array]:
    """The slip in seconds at `times`, beyond a steady `drift`: a part that bends, and one that
    jumps."""
    return _without_ramps(times, *_fitted(links, times), drift)


def _fitted(links: Links, times: Array) -> tuple[Array, Array]:
    """The unknowns are interleaved, smooth and then jumps, so that the system is banded."""
    from scipy import sparse
    from scipy.linalg import solveh_banded

    each = sparse.eye_array(count := len(times), format="csr")
    steps, spans = each[1:] - each[:-1], each[links.later] - each[links.earlier]
    slopes = sparse.diags_array(1 / np.diff(times), format="csr") @ steps
    terms = [(spans, [[1, 1]]), (steps, [[0, 1]]), (slopes[1:] - slopes[:-1], [[1, 0]])]
    rows = sparse.vstack([sparse.kron(term, np.array(on)) for term, on in terms], format="csr")
    sizes = [term.shape[0] for term, _ in terms]
    targets = np.pad(links.growth / PRECISION, (0, sum(sizes[1:])))
    jump_costs = JUMP_COST * np.linspace(1, TIE_BREAK, sizes[1])
    costs = np.r_[links.weights, jump_costs, np.full(sizes[2], BEND_COST)]
    corners, weights, parts = np.repeat(CORNERS, sizes), costs, np.zeros(2 * count)
    for step in range(CONVEX_STEPS + LOG_STEPS):
        normal = sparse.tril(rows.T @ (rows * weights[:, None]), format="coo")
        bands = np.zeros((np.max(normal.row - normal.col) + 1, 2 * count))
        bands[normal.row - normal.col, normal.col] = normal.data
        bands[0, :2] += 1  # both parts start at zero
        bands[0] += DAMPING
        parts = solveh_banded(bands, rows.T @ (weights * targets) + DAMPING * parts, lower=True)
        errors = np.hypot(rows @ parts - targets, corners)
        weights = costs / errors
        if step >= CONVEX_STEPS:
            weights /= 1 + errors / (LOG_CORNER * corners)
    return parts[::2] * PRECISION, parts[1::2] * PRECISION


def _without_ramps(times: Array, smooth: Array, jumps: Array, drift: float) -> tuple[Array, Array]:
    """Across a silence a ramp is as cheap as a jump, but no drift is so brief or so large."""
    from scipy.ndimage import median_filter

    slopes = median_filter(np.diff(smooth) / np.diff(times), BRIEFEST_DRIFT, mode="mirror")
    possible = np.abs(slopes + drift) < MAX_DRIFT
    slopes[~possible] = np.median(slopes[possible]) if possible.any() else 0
    kept = np.cumsum(np.r_[0, slopes * np.diff(times)])
    return kept, smooth + jumps - kept

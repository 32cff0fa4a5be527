"""Placing a DAG in rows (Sugiyama, Tagawa and Toda 1981; Gansner and others 1993).

Nodes get a row, then an order in it with few crossings, then the positions that bend wires least.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

MARGIN = 12  # between two boxes in a row
LANE_MARGIN = 9  # beside a wire that passes through it
GAP = 15  # between rows, or less beside a row of small labels
SWEEPS = 4


@dataclass(eq=False)
class Spot:
    """A rectangle by its centre `x` and top `y`, or with no size a wire's way through a row."""

    width: float = 0
    height: float = 0
    row: int = 0
    x: float = 0
    y: float = 0


@dataclass(eq=False)
class Link:
    """A wire that goes down at least `span` rows. `spots` gains one for each row it passes.

    Where one of two wires has to bend, it is the one with less `stiffness`.
    """

    spots: list[Spot]
    span: int
    stiffness: float


Hop = tuple[Spot, Spot]  # a piece of wire between neighbouring rows


def arrange(
    spots: Sequence[Spot], links: Sequence[Link], first: Sequence[Spot], last: Sequence[Spot]
) -> list[list[Spot]]:
    """Set every position, from (0, 0), with `first` and `last` in rows of their own."""
    rows = _rows(spots, links, first, last)
    hops = _route(rows, links)
    _order(rows, hops)
    _spread(rows, hops)
    _stack(rows, hops)
    return rows


def _rows(
    spots: Sequence[Spot], links: Sequence[Link], first: Sequence[Spot], last: Sequence[Spot]
) -> list[list[Spot]]:
    """Each spot goes just below what feeds it, or if nothing does, just above what it feeds."""
    dag: nx.DiGraph[Spot] = nx.DiGraph()
    dag.add_nodes_from(spots)
    dag.add_edges_from((link.spots[0], link.spots[1], {"span": link.span}) for link in links)
    for spot in nx.topological_sort(dag):
        spot.row = max((up.row + edge["span"] for up, edge in dag.pred[spot].items()), default=2)
    for spot in first:
        spot.row = 0
    for spot in spots:
        if spot.row and not dag.pred[spot] and dag.succ[spot]:
            spot.row = min(down.row - edge["span"] for down, edge in dag.succ[spot].items())
    bottom = max(spot.row for spot in spots) + 1
    for spot in last:
        spot.row = bottom
    index = {row: index for index, row in enumerate(sorted({spot.row for spot in spots}))}
    rows: list[list[Spot]] = [[] for _ in index]
    for spot in spots:
        spot.row = index[spot.row]
        rows[spot.row].append(spot)
    return rows


def _route(rows: list[list[Spot]], links: Sequence[Link]) -> dict[Hop, float]:
    """Each hop, and the cost of bending it. Wires from one spot share a lane through each row."""
    hops: dict[Hop, float] = {}
    lanes: dict[tuple[Spot, int], Spot] = {}
    for link in links:
        start, end = link.spots
        for row in range(start.row + 1, end.row):
            if (start, row) not in lanes:
                lanes[start, row] = Spot(row=row)
                rows[row].append(lanes[start, row])
            link.spots.insert(-1, lanes[start, row])
        for hop in pairwise(link.spots):  # a long wire bends, rather than a short one, at its ends
            between_lanes = not hop[0].width and not hop[1].width
            cost = 4 if between_lanes else link.stiffness * (1 + 1 / len(link.spots))
            hops[hop] = max(cost, hops.get(hop, 0))
    return hops


def _order(rows: list[list[Spot]], hops: Iterable[Hop]) -> None:
    """Sort each row by the mean place of its neighbours, down and up, and keep the best order."""
    above: dict[Spot, list[Spot]] = defaultdict(list)
    below: dict[Spot, list[Spot]] = defaultdict(list)
    for start, end in hops:
        above[end].append(start)
        below[start].append(end)
    place = {spot: index for row in rows for index, spot in enumerate(row)}

    def crossings(row: list[Spot]) -> int:
        ends = np.array([(place[spot], place[end]) for spot in row for end in below[spot]])
        return int(np.sum((ends[:, None] - ends).prod(-1) < 0)) if len(ends) > 1 else 0

    tried = []
    for sweep, neighbours in [(rows, above), (rows[::-1], below)] * SWEEPS:
        for row in sweep:
            pulls = {spot: [place[each] for each in neighbours[spot] or [spot]] for spot in row}
            row.sort(key=lambda spot: sum(pulls[spot]) / len(pulls[spot]))
            place |= {spot: index for index, spot in enumerate(row)}
        tried.append((sum(map(crossings, rows)), [list(row) for row in rows]))
    rows[:] = min(tried, key=lambda attempt: attempt[0])[1]


def _spread(rows: list[list[Spot]], hops: Mapping[Hop, float]) -> None:
    """The linear program for x: the least sideways travel of wires, with no spots overlapping."""
    from scipy.optimize import linprog
    from scipy.sparse import lil_array

    column = {spot: index for index, spot in enumerate(spot for row in rows for spot in row)}
    # Each is (left, right, travel, least): x[right] - x[left] + that hop's travel >= least.
    limits: list[tuple[Spot, Spot, int | None, float]] = []
    for left, right in (pair for row in rows for pair in pairwise(row)):
        margin = MARGIN if left.width and right.width else LANE_MARGIN
        limits.append((left, right, None, (left.width + right.width) / 2 + margin))
    for travel, (start, end) in enumerate(hops, len(column)):
        limits += [(start, end, travel, 0), (end, start, travel, 0)]
    matrix: Any = lil_array((len(limits), len(column) + len(hops)))
    for index, (left, right, slack, _) in enumerate(limits):
        matrix[index, column[left]], matrix[index, column[right]] = 1, -1
        if slack is not None:
            matrix[index, slack] = -1
    costs = [*[1e-5] * len(column), *hops.values()]  # a slight pull to the left settles ties
    bounds = [(spot.width / 2, None) for spot in column] + [(0, None)] * len(hops)
    solution = linprog(costs, matrix.tocsr(), [-limit[3] for limit in limits], bounds=bounds).x
    assert solution is not None  # spots can always move further right
    for spot, index in column.items():
        spot.x = float(solution[index])


def _stack(rows: list[list[Spot]], hops: Iterable[Hop]) -> None:
    """Set y, leaving more room under a row whose wires have further to go sideways."""
    travel = [0.0] * len(rows)
    for start, end in hops:
        travel[start.row] = max(travel[start.row], abs(end.x - start.x))
    top = 0.0
    for row, below, sideways in zip(rows, [*rows[1:], []], travel, strict=True):
        heights = [max((spot.height for spot in each), default=0) for each in (row, below)]
        for spot in row:
            spot.y = top
        top += heights[0] + round(min(*heights, GAP) * 0.9 + min(0.07 * sideways, 16))

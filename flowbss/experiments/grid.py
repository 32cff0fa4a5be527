"""What a sweep varies and shows, read from a `sweep:` section or from options of the same shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from flowbss.authoring.block import Block
from flowbss.errors import Fault, FlowError, Place, listing, suggest
from flowbss.experiments.axes import METHOD, RECORDING, SEED, Axis, Case, entries_of, read_axis
from flowbss.experiments.labels import label_text, label_texts
from flowbss.experiments.scoring import metric_from
from flowbss.wiring.definition import plain
from flowbss.wiring.sweep_section import KEYS, MAX_RUNS, STATS


@dataclass
class Grid:
    """The axes and seeds to run, and the shape of their table.

    Reading never stops at a mistake: it goes into `faults`, and what is sound is kept.
    """

    axes: list[Axis] = field(default_factory=list)
    seeds: Sequence[int] = (0,)
    average: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    metrics: tuple[Block, ...] = ()
    figures: tuple[str, ...] = ()
    stats: tuple[str, ...] = ("mean", "sd")
    baseline: dict[str, Any] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def read(self, section: Mapping[str, Any], place: Place) -> None:
        """Take in a section, whose keys and axes replace those read before."""
        for key, value, where in entries_of(section, place):
            self.places[key] = where
            try:
                self._read(key, value, where)
            except FlowError as error:
                self.faults.append(Fault(where, str(error)))

    def _read(self, key: str, value: Any, place: Place) -> None:
        if key not in KEYS:
            raise FlowError(f"a sweep has no `{key}`: {suggest(key, KEYS)}")
        if key == "seeds":
            self.seeds = _seeds(plain(value))
        elif key == "metrics":
            self.metrics = tuple(
                map(metric_from, value if isinstance(value, list | tuple) else [value])
            )
        elif key in ("axes", "baseline") and not isinstance(value, Mapping):
            like = "fft_size: [1024, 2048]" if key == "axes" else "fft_size: 1024"
            raise FlowError(f"write `{key}` as pairs like `{like}`")
        elif key == "baseline":
            self.baseline = dict(value)
        elif key == "axes":
            for name, values, where in entries_of(value, place):
                try:
                    self._add(read_axis(name, values, where))
                except FlowError as error:
                    self.faults.append(Fault(where, f"the axis `{name}` {error}"))
        else:
            names = [value] if isinstance(value, str) else plain(value)
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise FlowError(f"`{key}` must be a list of names")
            if key == "stats" and (wrong := [n for n in names or [""] if n not in STATS]):
                raise FlowError(f"there is no statistic `{wrong[0]}`: choose from {listing(STATS)}")
            setattr(self, key, tuple(dict.fromkeys(names)))

    def _add(self, new: Axis) -> None:
        """Add an axis. If its column is taken, it picks among that axis's cases or replaces it."""
        wanted = {label_texts(case.labels, new.columns) for case in new.cases}
        for index, old in enumerate(self.axes):
            if set(new.columns) <= set(old.columns):
                picked = [
                    case for case in old.cases if label_texts(case.labels, new.columns) in wanted
                ]
                if wanted == {label_texts(case.labels, new.columns) for case in picked}:
                    self.axes[index] = Axis(old.columns, picked)
                    return
            if set(old.columns) & set(new.columns) and set(old.columns) - set(new.columns):
                raise FlowError(
                    f"is paired in `{', '.join(old.columns)}`: pick among the values there, "
                    "or give all of these together"
                )
        # An axis whose every change is overridden would only repeat the same run.
        overridden, before = _keys(new), self.values().keys()
        self.axes = [
            old
            for old in self.axes
            if set(old.columns).isdisjoint(new.columns) and not set() < _keys(old) <= overridden
        ] + [new]
        gone = before - self.values().keys()
        self.average = tuple(name for name in self.average if name not in gone)

    def values(self) -> dict[str, list[str]]:
        """Each column's labels, as text and in order."""
        return {
            column: list(dict.fromkeys(label_text(case.labels[column]) for case in axis.cases))
            for axis in self.axes
            for column in axis.columns
        }

    def columns(self) -> list[str]:
        """The columns that tell the table's lines apart. The others are averaged over."""
        averaged = {
            column
            for axis in self.axes
            if len(axis.cases) == 1 or set(axis.columns) & set(self.average)
            for column in axis.columns
        }
        shown = [name for name in self.values() if name not in averaged]
        return list(dict.fromkeys([*shown, *self.by]))

    def swapped(self) -> list[str]:
        """The columns of the axes that change the method, or a block's type."""
        return [
            column
            for axis in self.axes
            if any(key == METHOD or key.endswith(".type") for key in _keys(axis))
            for column in axis.columns
        ]

    def check(self) -> list[Fault]:
        """Every fault, once all the sections have been read."""
        faults, values = list(self.faults), self.values()
        for key in ("average", "by", "baseline"):
            known = self.columns() if key == "baseline" else [*values, SEED, RECORDING]
            for name in getattr(self, key):
                if name not in known and name not in values:
                    problem = f"`{key}` names `{name}`, which is no axis: {suggest(name, known)}"
                    faults.append(Fault(self.places[key], problem))
                elif name not in known:
                    problem = f"`{name}` is averaged over or has one value, so it has no baseline"
                    faults.append(Fault(self.places[key], problem))
        for name, value in self.baseline.items():
            if (label := label_text(value)) not in (labels := values.get(name, [label])):
                problem = f"the baseline `{label}` is not among the values of `{name}`"
                fix = suggest(label, labels)
                faults.append(Fault(self.places["baseline"], f"{problem}: {fix}"))
        return faults

    def cases(self) -> list[Case]:
        """Every combination of one case from each axis."""
        if (runs := prod(len(axis.cases) for axis in self.axes) * len(self.seeds)) > MAX_RUNS:
            raise FlowError(f"the sweep has {runs:,} runs, over the limit of {MAX_RUNS:,}")
        return [
            Case(
                {column: label for case in chosen for column, label in case.labels.items()},
                tuple(change for case in chosen for change in case.changes),
            )
            for chosen in product(*(axis.cases for axis in self.axes))
        ]


def _keys(axis: Axis) -> set[str]:
    return {change.key for case in axis.cases for change in case.changes}


def _seeds(value: Any) -> Sequence[int]:
    if type(value) is int and 1 <= value <= MAX_RUNS:
        return range(value)
    if isinstance(value, list) and value and all(type(n) is int and n >= 0 for n in value):
        return tuple(dict.fromkeys(value))
    raise FlowError(
        f"`seeds` must be a count from 1 to {MAX_RUNS:,} or a list like [3, 4], "
        f"not `{label_text(value)}`"
    )

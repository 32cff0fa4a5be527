"""What a sweep varies and shows, read from a `sweep:` section or from options of the same shape."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any, NamedTuple

from flowbss.authoring.block import Block
from flowbss.errors import Fault, FlowError, Place, counted, listing, suggest
from flowbss.experiments.scoring import metric_from
from flowbss.wiring.definition import plain
from flowbss.wiring.graph import Graph
from flowbss.wiring.swapping import is_block
from flowbss.wiring.sweep_section import KEYS, MAX_RUNS, STATS
from flowbss.wiring.yaml_text import Section

SEED, RECORDING = "seed", "recording"  # axes that are averaged over unless `by` names them
METHOD = "method"  # the axis whose values replace the whole graph


class Change(NamedTuple):
    """A parameter's new value, or a block's new type if `key` ends in `.type`."""

    key: str
    value: Any
    place: Place


class Case(NamedTuple):
    """One point of an axis or of the grid: what its columns say, and what it changes."""

    labels: dict[str, Any]
    changes: tuple[Change, ...]


class Axis(NamedTuple):
    """Cases that exclude each other. Paired values give it several columns."""

    columns: tuple[str, ...]
    cases: list[Case]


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
        for key, value, where in _entries(section, place):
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
            for name, values, where in _entries(value, place):
                try:
                    self._add(_axis(name, values, where))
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
        wanted = {texts(case.labels, new.columns) for case in new.cases}
        for index, old in enumerate(self.axes):
            if set(new.columns) <= set(old.columns):
                picked = [case for case in old.cases if texts(case.labels, new.columns) in wanted]
                if wanted == {texts(case.labels, new.columns) for case in picked}:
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
            column: list(dict.fromkeys(text(case.labels[column]) for case in axis.cases))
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
            if text(value) not in (labels := values.get(name, [text(value)])):
                problem = f"the baseline `{text(value)}` is not among the values of `{name}`"
                fix = suggest(text(value), labels)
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


def text(label: Any) -> str:
    """A label as a graph file would write it."""
    if isinstance(label := _as_label(label), list):
        return f"[{', '.join(map(text, label))}]"
    return str(label) if isinstance(label, str) else json.dumps(label, default=str)


def _as_label(value: Any) -> Any:
    """A graph or a block's class by its name, and a block as `ilrma(bases=4)`."""
    if isinstance(value, Block):
        stated = value.model_dump(mode="json", exclude_unset=True).items()
        parameters = ", ".join(f"{name}={text(each)}" for name, each in stated)
        return value.type_name + (f"({parameters})" if parameters else "")
    if isinstance(value, Graph):
        return value.name
    return value.type_name if is_block(value) and hasattr(value, "type_name") else value


def texts(labels: Mapping[str, Any], columns: Iterable[str]) -> tuple[str, ...]:
    return tuple(text(labels[column]) for column in columns)


def split(names: str) -> tuple[str, ...]:
    """`a, b` as its names."""
    return tuple(name.strip() for name in names.split(","))


def _axis(name: str, values: Any, place: Place) -> Axis:
    columns, cases = split(name), []
    if taken := {SEED, RECORDING}.intersection(columns):
        raise FlowError(f"cannot be called {listing(taken)}: give `seeds`, or the recordings")
    if isinstance(values, Mapping):
        for label, changes, where in _entries(values, place):
            if not isinstance(changes, Mapping):
                raise FlowError(f"needs changes for its case, like `{label}: {{fft_size: 1024}}`")
            labels = _labelled(columns, list(split(label)) if len(columns) > 1 else label)
            cases.append(Case(labels, tuple(_change(*entry) for entry in _entries(changes, where))))
    elif isinstance(values := plain(values), list):
        for value in values:
            pairs = _labelled(columns, value).items()
            labels = {column: _as_label(each) for column, each in pairs}
            cases.append(Case(labels, tuple(_change(*pair, place) for pair in pairs)))
    if not cases:
        raise FlowError("needs a list of values, or named cases")
    seen: set[tuple[str, ...]] = set()
    for case in cases:
        if (key := texts(case.labels, columns)) in seen:
            raise FlowError(f"has {listing(key)} twice: keep one")
        seen.add(key)
    return Axis(columns, cases)


def _change(key: str, value: Any, place: Place) -> Change:
    """A block or its class can only be meant as a swap, so its key needs no `.type`."""
    return Change(key.removesuffix(".type") + ".type" if is_block(value) else key, value, place)


def _labelled(columns: tuple[str, ...], value: Any) -> dict[str, Any]:
    values = value if len(columns) > 1 else [value]
    if not isinstance(values, list) or len(values) != len(columns):
        raise FlowError(f"takes {counted(len(columns), 'value')} at a time, not `{text(value)}`")
    return dict(zip(columns, values, strict=True))


def _keys(axis: Axis) -> set[str]:
    return {change.key for case in axis.cases for change in case.changes}


def _seeds(value: Any) -> Sequence[int]:
    if type(value) is int and 1 <= value <= MAX_RUNS:
        return range(value)
    if isinstance(value, list) and value and all(type(n) is int and n >= 0 for n in value):
        return tuple(dict.fromkeys(value))
    raise FlowError(
        f"`seeds` must be a count from 1 to {MAX_RUNS:,} or a list like [3, 4], not `{text(value)}`"
    )


def _entries(section: Mapping[str, Any], place: Place) -> Iterator[tuple[str, Any, Place]]:
    """Each key and value, and its own line if it has one."""
    places = section.places if isinstance(section, Section) else {}
    return ((str(key), value, places.get(key, place)) for key, value in section.items())

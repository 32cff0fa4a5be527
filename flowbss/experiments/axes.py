"""One axis of a sweep: its cases, and what each of them changes in the graph."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from flowbss.errors import FlowError, Place, counted, listing
from flowbss.experiments.labels import as_label, label_text, label_texts, split_names
from flowbss.wiring.definition import plain
from flowbss.wiring.swapping import is_block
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


def read_axis(name: str, values: Any, place: Place) -> Axis:
    """From a list of values or a mapping of named cases. `a, b` as the `name` pairs values."""
    columns, cases = split_names(name), []
    if taken := {SEED, RECORDING}.intersection(columns):
        raise FlowError(f"cannot be called {listing(taken)}: give `seeds`, or the recordings")
    if isinstance(values, Mapping):
        for label, changes, where in entries_of(values, place):
            if not isinstance(changes, Mapping):
                raise FlowError(f"needs changes for its case, like `{label}: {{fft_size: 1024}}`")
            labels = _labelled(columns, list(split_names(label)) if len(columns) > 1 else label)
            cases.append(
                Case(labels, tuple(_change(*entry) for entry in entries_of(changes, where)))
            )
    elif isinstance(values := plain(values), list):
        for value in values:
            pairs = _labelled(columns, value).items()
            labels = {column: as_label(each) for column, each in pairs}
            cases.append(Case(labels, tuple(_change(*pair, place) for pair in pairs)))
    if not cases:
        raise FlowError("needs a list of values, or named cases")
    seen: set[tuple[str, ...]] = set()
    for case in cases:
        if (key := label_texts(case.labels, columns)) in seen:
            raise FlowError(f"has {listing(key)} twice: keep one")
        seen.add(key)
    return Axis(columns, cases)


def _change(key: str, value: Any, place: Place) -> Change:
    """A block or its class can only be meant as a swap, so its key needs no `.type`."""
    return Change(key.removesuffix(".type") + ".type" if is_block(value) else key, value, place)


def _labelled(columns: tuple[str, ...], value: Any) -> dict[str, Any]:
    values = value if len(columns) > 1 else [value]
    if not isinstance(values, list) or len(values) != len(columns):
        raise FlowError(
            f"takes {counted(len(columns), 'value')} at a time, not `{label_text(value)}`"
        )
    return dict(zip(columns, values, strict=True))


def entries_of(section: Mapping[str, Any], place: Place) -> Iterator[tuple[str, Any, Place]]:
    """Each key and value, and its own line if it has one."""
    places = section.places if isinstance(section, Section) else {}
    return ((str(key), value, places.get(key, place)) for key, value in section.items())

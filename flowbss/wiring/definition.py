"""A graph as it was written, before anything is checked or built."""

import os
import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from flowbss.authoring.block import RESERVED
from flowbss.authoring.paths import reworded
from flowbss.errors import Fault, FlowError, Place, suggest

Wires = list[str] | dict[str, str | list[str]]  # to the ports in order, or by port

NAME = re.compile(r"[^\W\d][\w-]*")
MAX_EXPANSION, MAX_DEPTH = 100_000, 32  # of a list or a mapping with a `$name` in it


@dataclass(frozen=True)
class Node:
    """One entry of `blocks:`. It has a block `type`, or a `graph`: a name, a path or a definition.

    `places` tells where the entry ("") and each of its keys ("size", "in.estimate") were written.
    """

    type: str | None = None
    graph: "str | Definition | None" = None
    params: Mapping[str, Any] = field(default_factory=dict)
    wires: Wires = field(default_factory=list)
    places: Mapping[str, Place] = field(default_factory=dict, compare=False)

    def place(self, *keys: str) -> Place:
        """Where the first of `keys` that has a place was written, or else the entry."""
        return next((self.places[key] for key in (*keys, "") if key in self.places), Place())

    def all_wires(self) -> Iterator[str]:
        for wires in self.wires.values() if isinstance(self.wires, dict) else [self.wires]:
            yield from [wires] if isinstance(wires, str) else wires

    def feeders(self) -> Iterator[str]:
        """The name of each block or graph input that a wire comes from."""
        return (wire.partition(".")[0] for wire in self.all_wires())

    def with_param(self, name: str, value: Any, place: Place) -> "Node":
        params, places = {**self.params, name: value}, {**self.places, name: place}
        return replace(self, params=params, places=places)


@dataclass
class Definition:
    """The sections of a graph file. `inputs` maps names to type names, `outputs` to wires.

    `places` has keys such as "params.fft_size"; `faults` holds what reading the file found wrong.
    `text` is the file as it was read, whose comments and layout are kept when it is written.
    """

    description: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    sweep: Mapping[str, Any] = field(default_factory=dict)  # as written: experiments read it
    source: str = field(default="", compare=False)
    text: str = field(default="", compare=False, repr=False)
    places: dict[str, Place] = field(default_factory=dict, compare=False)
    faults: tuple[Fault, ...] = field(default=(), compare=False)

    @property
    def name(self) -> str:
        """The name of the file that it came from, without its suffix."""
        return Path(self.source).stem or "graph"

    def copy(self) -> "Definition":
        sections = {name: dict(value) for name, value in vars(self).items() if type(value) is dict}
        return replace(self, **sections)  # type: ignore[arg-type]

    def place(self, section: str, name: str) -> Place:
        return self.places.get(f"{section}.{name}", Place(self.source))

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            raise FlowError(f"there is no block `{name}`: {suggest(name, self.nodes)}")
        return self.nodes[name]

    def set(self, key: str, value: Any, place: Place) -> None:
        """Change the graph's parameter `key`, or a block's if `key` is `block.parameter`."""
        name, _, parameter = key.partition(".")
        if parameter:
            self.nodes[name] = self.node(name).with_param(parameter, plain(value), place)
        elif key in self.params:
            self.params[key], self.places[f"params.{key}"] = plain(value), place
        else:
            owner = next((name for name, node in self.nodes.items() if key in node.params), None)
            fix = f"did you mean `{owner}.{key}`?" if owner else suggest(key, self.params)
            if key in self.nodes:
                fix = f"it is a block; set `{key}.PARAMETER`, or swap it for another type"
            elif key in ("seed", "threads", "device"):
                fix = f"it belongs to the run; give `--{key}`, or `{key}=` in Python"
            raise FlowError(f"the graph has no parameter `{key}`: {fix}")


def name_problem(name: str, *, parameter: bool = False) -> str | None:
    """Why `name` cannot name a block, an input, an output or a parameter."""
    if not NAME.fullmatch(name):
        return f"`{name}` cannot be a name: start with a letter, then use letters, digits, _ and -"
    if parameter and name in RESERVED:
        return f"`{name}` is reserved and cannot name a parameter"
    return None


def check_name(name: str, *taken: Container[str], parameter: bool = False) -> None:
    """Raise unless `name` can be given to something new."""
    if problem := name_problem(name, parameter=parameter):
        raise FlowError(problem)
    if any(name in names for names in taken):
        raise FlowError(f"the graph already has a `{name}`")


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    """`value` with `change` applied to each string in it."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def escaped(value: Any) -> Any:
    """`value` written so that no text in it reads as a `$name`."""
    return map_text(value, lambda text: reworded(text, text.replace("$", "$$")))


def substituted(value: Any, params: Mapping[str, Any]) -> Any:
    """`value` with each `$name` replaced by that parameter, and `$$` by a dollar sign."""

    def read(text: str) -> Any:
        if not text.startswith("$") or text.startswith("$$"):
            return reworded(text, text.replace("$$", "$"))
        if text[1:] not in params:
            fix = suggest(text, (f"${name}" for name in params), "declare it under `params:`")
            raise FlowError(f"reads `{text}`, which is not a parameter of the graph: {fix}")
        used.append(text)
        return params[text[1:]]

    used: list[str] = []
    result = map_text(value, read)
    if used and not isinstance(value, str) and _is_huge(result):
        raise FlowError(
            f"grows to over {MAX_EXPANSION:,} values or {MAX_DEPTH} levels through `{used[0]}`"
        )
    return result


def _is_huge(value: Any) -> bool:
    """Lists that each hold the last one many times are small in memory, until they are copied."""
    level, count = [value], 0
    for _ in range(MAX_DEPTH):
        holders = [
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, list | dict)
        ]
        if (count := count + sum(map(len, holders))) > MAX_EXPANSION:
            return True
        level = [item for holder in holders for item in holder]
    return bool(level)


def plain(value: Any) -> Any:
    """A Python value as the lists, numbers and text that a graph file can hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value

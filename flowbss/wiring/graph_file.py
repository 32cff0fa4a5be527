"""The graph file format: finding a file, reading it into a Definition, and writing one."""

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from flowbss.authoring import catalogue
from flowbss.authoring.paths import locate
from flowbss.errors import Fault, FlowError, FlowWarning, GraphError, Place, suggest
from flowbss.wiring import yaml_text
from flowbss.wiring.definition import Definition, Node, Wires, name_problem
from flowbss.wiring.yaml_patch import patched
from flowbss.wiring.yaml_text import Section, inline

VERSION = 1
SECTIONS = ("version", "description", "params", "inputs", "blocks", "outputs", "sweep")


@cache
def shipped_graphs() -> Mapping[str, Path]:
    """The file of each graph that ships with flowbss, by name. Its folder is its kind."""
    root = Path(str(files("flowbss.graphs")))
    return {path.stem: path for path in sorted(root.glob("*/*.yaml"))}


def names_graph(name: str) -> bool:
    """Whether `name` is a shipped graph's, or looks like the path of a graph file."""
    return name in shipped_graphs() or name.endswith((".yaml", ".yml"))


def find(reference: str | os.PathLike[str]) -> Path:
    """The file that a shipped name or a path stands for."""
    text = reference if isinstance(reference, str) else os.fspath(reference)
    shipped = shipped_graphs()
    if text in shipped:
        return shipped[text]
    if os.path.isfile(path := locate(text)):
        return path
    if path.suffix or os.sep in text:
        raise FlowError(f"there is no graph file {path}")
    fix = suggest(text, shipped, otherwise="`flowbss graphs` lists those that ship")
    if os.path.isfile(f"{path}.yaml"):
        fix = f"did you mean the file `{text}.yaml`?"
    elif text in catalogue.block_types():
        fix = f"it is a block, for `type: {text}` and `flowbss blocks {text}`"
    raise FlowError(f"there is no graph `{text}`: {fix}")


def load(reference: str | os.PathLike[str]) -> Definition:
    """Read a shipped graph or a file. Faults that leave it readable go into its `faults`."""
    path = find(reference)
    try:
        with path.open("rb") as file:
            text = file.read(yaml_text.MAX_BYTES + 1)
    except OSError as error:
        raise FlowError(f"cannot read {path}: {error.strerror}") from None
    return _remembered(text, str(path), path.absolute().parent).copy()


def loads(text: str | bytes, source: str, folder: Path) -> Definition:
    """Read a graph from text, whose paths are relative to `folder`."""
    document, faults = yaml_text.parse(text, source, folder)
    if not isinstance(document, Section):
        problem = "is empty" if document is None else "is not a graph"
        raise GraphError([Fault(Place(source, 1), f"{problem}: a graph file needs `blocks:`")])
    graph = _Parser(source, faults).definition(document, Place(source, 1))
    graph.text = yaml_text.decoded(text)
    return graph


_remembered = lru_cache(maxsize=32)(loads)  # each validation reads every subgraph's file again


class _Parser:
    """Checks the shape of each section, and keeps whatever is sound for validation to go on."""

    def __init__(self, source: str, faults: list[Fault]) -> None:
        self.source, self.faults = source, faults

    def definition(self, document: Section, place: Place) -> Definition:
        version = document.get("version", VERSION)
        if version not in (VERSION, f"{VERSION}"):
            message = f"this flowbss reads format version {VERSION}, not {version!r}: upgrade it"
            raise GraphError([Fault(document.places["version"], message)])
        for key in document.keys() - SECTIONS:
            self.fault(document.places[key], f"unknown section `{key}`: {suggest(key, SECTIONS)}")
        if document.keys() <= set(SECTIONS) and "blocks" not in document:
            self.fault(place, "a graph needs `blocks:`")

        graph = Definition(str(document.get("description") or ""), source=self.source)
        graph.params = dict(self.entries(document, "params", graph))
        graph.inputs = dict(self.entries(document, "inputs", graph, like="mixture: Signal"))
        graph.outputs = dict(self.entries(document, "outputs", graph, like="sources: out"))
        for name, entry in self.entries(document, "blocks", graph):
            graph.nodes[name] = self.node(name, entry, graph.place("blocks", name))
        if isinstance(document.get("sweep"), Section):
            graph.sweep = document["sweep"]
        elif document.get("sweep") is not None:
            self.fault(document.places["sweep"], "`sweep` must be lines like `seeds: 20`")
        graph.faults = tuple(self.faults)
        return graph

    def entries(
        self, document: Section, section: str, graph: Definition, like: str | None = None
    ) -> Iterator[tuple[str, Any]]:
        """A section's names and values. With `like`, an example, the values must be text."""
        entries = document.get(section)
        if not isinstance(entries, Section):
            if entries is not None:
                self.fault(document.places[section], f"`{section}` must be lines of `name: ...`")
            return
        for name, value in entries.items():
            place = graph.places[f"{section}.{name}"] = entries.places[name]
            if problem := name_problem(name, parameter=section == "params"):
                self.fault(place, problem)
            if like and not isinstance(value, str):
                self.fault(place, f"write `{name}` like `{like}`")
            else:
                yield name, value

    def node(self, name: str, entry: Any, place: Place) -> Node:
        if not isinstance(entry, Section):
            self.fault(place, f"write `{name}` like `{name}: {{type: stft, in: mix}}`")
            return Node()
        places = {"": place, **entry.places}
        params = {key: value for key, value in entry.items() if key not in ("type", "graph", "in")}
        kind, graph = entry.get("type"), entry.get("graph")
        if isinstance(graph, Section):
            graph = _Parser(self.source, []).definition(graph, places["graph"])
        wires = _wires(entry.get("in"))
        if wires is None:
            self.fault(places["in"], f"`{name}`: `in` must be a name, a list or `port: name` pairs")
            return Node()
        if isinstance(entry.get("in"), Section):
            places |= {f"in.{port}": where for port, where in entry["in"].places.items()}
        if isinstance(kind, str) and graph is None:
            return Node(kind, None, params, wires, places)
        if isinstance(graph, str | Definition) and kind is None:
            return Node(None, graph, params, wires, places)
        self.fault(place, f"`{name}` needs either `type:` with a block's name, or `graph:`")
        return Node()

    def fault(self, place: Place, message: str) -> None:
        self.faults.append(Fault(place, message))


def _wires(written: Any) -> Wires | None:
    def is_names(value: Any) -> bool:
        return all(
            isinstance(item, str) for item in (value if isinstance(value, list) else [value])
        )

    if isinstance(written, dict):
        return dict(written) if all(map(is_names, written.values())) else None
    if written is None:
        return []
    return ([written] if isinstance(written, str) else written) if is_names(written) else None


def dumps(graph: Definition) -> str:
    """The text of a graph file that loads as `graph`."""
    return yaml_text.dump({"version": VERSION, **_document(graph)})


def rewritten(graph: Definition) -> str:
    """The same, as the text that `graph` was read from with only the changes made since."""
    if not graph.text:
        return dumps(graph)
    wanted = _document(graph)
    with suppress(GraphError):
        text = patched(graph.text, _document(loads(graph.text, "", Path())), wanted)
        if text == graph.text or _document(loads(text, "", Path())) == wanted:
            return text
    message = f"could not keep the comments and layout of {graph.source}"
    warnings.warn(message, FlowWarning, stacklevel=3)
    return dumps(graph)


def _document(graph: Definition) -> dict[str, Any]:
    sections = {
        "description": graph.description,
        "params": {name: inline(value) for name, value in graph.params.items()},
        "inputs": inline(graph.inputs),
        "blocks": {name: _entry(node) for name, node in graph.nodes.items()},
        "outputs": inline(graph.outputs),
        "sweep": {key: _lines(value) for key, value in graph.sweep.items()},
    }
    return {name: section for name, section in sections.items() if section or name == "blocks"}


def _lines(value: Any) -> Any:
    """A mapping with one line for each key, or anything else on one line."""
    return {k: inline(v) for k, v in value.items()} if isinstance(value, dict) else inline(value)


def _entry(node: Node) -> Any:
    one_wire = isinstance(node.wires, list) and len(node.wires) == 1
    wires = {"in": next(iter(node.wires)) if one_wire else node.wires} if node.wires else {}
    rest = {**wires, **node.params}
    if isinstance(node.graph, Definition):
        return {"graph": _document(node.graph), **inline(rest)}
    return inline({"type": node.type, **rest} if node.type else {"graph": node.graph, **rest})

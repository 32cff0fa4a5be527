"""Swapping a block's type or setting its parameters, also inside subgraphs."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any, TypeGuard

from flowbss.authoring import catalogue
from flowbss.authoring.block import Block
from flowbss.errors import FlowError, ParameterError, Place, listing, suggest
from flowbss.wiring import graph_file
from flowbss.wiring.definition import Definition, escaped, substituted

Replacement = str | type[Block] | Block  # the name of a type or a graph, a class, or a block


def is_block(value: object) -> TypeGuard[type[Block] | Block]:
    """Whether `value` is a block, or a block's class."""
    return issubclass(value if isinstance(value, type) else type(value), Block)


def type_name_of(new: object) -> str:
    """The name by which graphs know a Replacement."""
    if isinstance(new, str):
        return new
    if not is_block(new):
        raise FlowError(f'give a block, its class, or a name such as "auxiva", not {new!r}')
    kind = new if isinstance(new, type) else type(new)
    if catalogue.find(kind.type_name) is not kind:
        raise FlowError(
            f"another class is now called `{kind.type_name}`: rename yours, or if you have defined "
            "it again, use the new one"
        )
    return kind.type_name


def dropped_notice(name: str, new: Replacement, dropped: list[str]) -> str:
    """What to tell the user who asked for a `swap`."""
    return f"`{name}`: dropped {listing(dropped)}, which `{type_name_of(new)}` does not accept"


def located(graph: Definition, name: str) -> str:
    """A block's full name. One that `graph` lacks is in the largest subgraph to have it."""
    outer = name.partition(".")[0]
    if outer in graph.nodes:
        return name
    inside = inner_names(graph)
    if owners := [owner for owner, names in inside.items() if outer in names]:
        return f"{max(owners, key=lambda owner: len(inside[owner]))}.{name}"
    known = dict.fromkeys(chain(graph.nodes, *inside.values()))
    raise FlowError(f"there is no block `{outer}`: {suggest(outer, known)}")


def inner_names(graph: Definition) -> dict[str, Collection[str]]:
    """The names of the blocks in each subgraph that can be read."""
    names: dict[str, Collection[str]] = {}
    for name, node in graph.nodes.items():
        if node.graph is not None:
            with suppress(FlowError):  # validation reports it with its line
                names[name] = _as_changed(node.graph, {}, {}, "").nodes
    return names


def assign(graph: Definition, key: str, value: Any, place: Place) -> None:
    """Change the graph's parameter `key`, or a block's if `key` is `block.parameter`."""
    graph.set(located(graph, key) if "." in key else key, value, place)


def swap(graph: Definition, name: str, new: Replacement, place: Place) -> list[str]:
    """Make block `name` a `new`, in place, and return the parameters that had to be dropped.

    A block comes with its own parameters. Of the old ones it keeps only those that it was not
    given and that read a `$name`, so that the graph's `params` go on working.
    """
    name = located(graph, name)
    dropped = _swap_type(graph, name, type_name_of(new), place)
    if not isinstance(new, Block):
        return dropped
    fixed = {key for key, value in _written(graph, name).items() if not _reads_a_name(value)}
    stated = new.model_dump(mode="json", include=new.model_fields_set | fixed)
    for key, value in escaped(stated).items():
        graph.set(f"{name}.{key}", value, place)
    return []


def _written(graph: Definition, name: str) -> Mapping[str, Any]:
    """The parameters of block `name`. What a parent sets stands as the parent wrote it."""
    outer, _, inner = located(graph, name).partition(".")
    node = graph.node(outer)
    if not inner or node.graph is None:
        return node.params
    own = _written(_as_changed(node.graph, node.params, graph.params, inner), inner)
    return {key: node.params.get(f"{inner}.{key}", value) for key, value in own.items()}


def _reads_a_name(value: Any) -> bool:
    try:
        substituted(value, {})
    except FlowError:
        return True
    return False


def _swap_type(graph: Definition, name: str, new: str, place: Place) -> list[str]:
    """`new` is a block type or a graph; where it names both, a subgraph stays a subgraph.

    A block inside a subgraph is `sub.ica`, and the swap is kept on `sub` as the key `ica.type`.
    """
    outer, _, inner = located(graph, name).partition(".")
    node = graph.node(outer)
    if inner:
        if node.graph is None:
            raise FlowError(f"`{outer}` is not a subgraph, so it has no block `{inner}`")
        dropped = swap(_as_changed(node.graph, node.params, graph.params, inner), inner, new, place)
        stale = {f"{inner}.{parameter}" for parameter in dropped}
        kept = {key: value for key, value in node.params.items() if key not in stale}
        graph.nodes[outer] = replace(node, params=kept).with_param(f"{inner}.type", new, place)
        return dropped

    if graph_file.names_graph(new) and (
        node.graph is not None or new not in catalogue.block_types()
    ):
        refused = node.params.keys() - graph_file.load(new).params.keys()
        node = replace(node, type=None, graph=new)
    else:
        refused = set(_refused(catalogue.find(new), node.params, graph.params))
        node = replace(node, type=new, graph=None)
    kept = {key: value for key, value in node.params.items() if key not in refused}
    graph.nodes[outer] = replace(node, params=kept, places={**node.places, "graph": place})
    return sorted(refused)


def apply_changes(
    graph: Definition, changes: Mapping[str, Any], place_of: Callable[[str], Place]
) -> dict[str, FlowError]:
    """Make in place what a parent asks of its subgraph, swaps first. Returns the errors by key."""
    errors = {}
    for key in sorted(changes, key=lambda key: not key.endswith(".type")):
        try:
            if key.endswith(".type") and isinstance(changes[key], str):
                swap(graph, key.removesuffix(".type"), changes[key], place_of(key))
            else:
                assign(graph, key, changes[key], place_of(key))
        except FlowError as error:
            errors[key] = error
    return errors


def _as_changed(
    reference: str | Definition, changes: Mapping[str, Any], params: Mapping[str, Any], block: str
) -> Definition:
    """A copy of a subgraph, with those of its parent's `changes` that bear on its `block`."""
    graph = reference.copy() if isinstance(reference, Definition) else graph_file.load(reference)
    owners = {"", *accumulate(block.split("."), "{}.{}".format)}
    bearing = {key: value for key, value in changes.items() if key.rpartition(".")[0] in owners}
    with suppress(FlowError):  # an unknown `$name`, which validation reports with its line
        apply_changes(graph, escaped(substituted(bearing, params)), lambda _: Place())
    return graph


def _refused(
    block: type[Block], written: Mapping[str, Any], params: Mapping[str, Any]
) -> Collection[str]:
    """The parameters that `block` does not have, or whose value is not among its choices."""
    unknown = written.keys() - block.model_fields.keys()
    try:
        block(**substituted(dict(written), params))
    except ParameterError as error:
        choices = {name for name, _ in error.problems if isinstance(written.get(name), str)}
        return unknown | choices
    except FlowError:  # an unknown `$name`, which validation reports with its line
        pass
    return unknown

"""Every block type and value type that a graph can name: ours, and those of plug-ins."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from flowbss.authoring import plugins, registry
from flowbss.authoring.block import Block
from flowbss.errors import FlowError, suggest

_searched: set[str] = set()  # the entry point groups


def block_types() -> dict[str, type[Block]]:
    """Every block, by name."""
    with registry.discovering:
        if registry.PACKAGE not in _searched:
            _searched.add(registry.PACKAGE)
            plugins.load_installed()
    return dict(sorted(registry.known().items()))


def find(name: str) -> type[Block]:
    """The block type called `name`."""
    known = registry.known()
    if name not in known and name not in block_types():
        fix = suggest(name, known, otherwise="`flowbss blocks` lists them, and --plugin adds more")
        raise FlowError(f"there is no block type `{name}`: {fix}")
    return known[name]


def value_types() -> dict[str, type]:
    """Every class that some block takes or gives, by name. Ours come first."""
    return _on_ports(block_types().values()) | _our_value_types()


def find_value_type(name: str) -> type | None:
    return _our_value_types().get(name) or value_types().get(name)


@cache
def _our_value_types() -> dict[str, type]:
    return _on_ports(registry.builtin_types().values())


def _on_ports(blocks: Iterable[type[Block]]) -> dict[str, type]:
    kinds: list[type] = []
    for block in blocks:
        with suppress(FlowError, NameError):  # a graph that uses such a block is told why not
            ports = block.ports()
            kinds += (k for p in (*ports.inputs.values(), *ports.outputs.values()) for k in p.kinds)
    return {kind.__name__: kind for kind in kinds if kind is not object}

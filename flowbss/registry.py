"""Block types by name: ours, those of plug-ins, and any that the program defines."""

import importlib
import pkgutil
import threading
import warnings
from typing import TYPE_CHECKING

from flowbss.errors import FlowError, FlowWarning, suggest

if TYPE_CHECKING:
    from flowbss.block import Block

PACKAGE = "flowbss.blocks"  # where our blocks are, and the entry point group for everyone's

_types: dict[str, "type[Block]"] = {}
_discovered: set[str] = set()
_discovering = threading.RLock()


def register(block: "type[Block]") -> None:
    """Make `block` known. A later class of the same name replaces it, unless it is one of ours."""
    if not is_ours(block) and block.type_name in builtin_types():
        message = (
            f"graphs cannot use {block.__name__}, as flowbss has a block `{block.type_name}` "
            "already: rename the class, or set its `type_name`"
        )
        warnings.warn(message, FlowWarning, stacklevel=2)
    else:
        _types[block.type_name] = block


def builtin_types() -> dict[str, "type[Block]"]:
    """The blocks that ship with flowbss, by name."""
    with _discovering:
        if "ours" not in _discovered:
            package = importlib.import_module(PACKAGE)
            for module in pkgutil.walk_packages(package.__path__, f"{PACKAGE}."):
                importlib.import_module(module.name)
            _discovered.add("ours")
    return {name: block for name, block in sorted(_types.items()) if is_ours(block)}


def block_types() -> dict[str, "type[Block]"]:
    """Every block, by name."""
    builtin_types()
    with _discovering:
        if "installed" not in _discovered:
            from flowbss.plugins import load_installed

            _discovered.add("installed")
            load_installed()
    return dict(sorted(_types.items()))


def find(name: str) -> "type[Block]":
    """The block type called `name`."""
    if "ours" not in _discovered:
        builtin_types()
    if name not in _types and name not in block_types():
        fix = suggest(name, _types, otherwise="`flowbss blocks` lists them, and --plugin adds more")
        raise FlowError(f"there is no block type `{name}`: {fix}")
    return _types[name]


def is_ours(block: "type[Block]") -> bool:
    return block.__module__.startswith(f"{PACKAGE}.")


def snapshot() -> dict[str, "type[Block]"]:
    """The blocks known so far, without looking for installed plug-ins."""
    builtin_types()
    return dict(_types)


def restore(name: str, block: "type[Block] | None") -> None:
    """Give `name` back to the block that had it, or to none."""
    if block is None:
        del _types[name]
    else:
        _types[name] = block

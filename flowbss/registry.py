"""Block types by name: ours, those of installed packages, and any that the program defines."""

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
    if _is_ours(block) or not _is_ours(_types.get(block.type_name, block)):
        _types[block.type_name] = block


def builtin_types() -> dict[str, "type[Block]"]:
    """The blocks that ship with flowbss, by name."""
    with _discovering:
        if "ours" not in _discovered:
            package = importlib.import_module(PACKAGE)
            for module in pkgutil.walk_packages(package.__path__, f"{PACKAGE}."):
                importlib.import_module(module.name)
            _discovered.add("ours")
    return {name: block for name, block in sorted(_types.items()) if _is_ours(block)}


def block_types() -> dict[str, "type[Block]"]:
    """Every block, by name."""
    builtin_types()
    with _discovering:
        if "installed" not in _discovered:
            _discovered.add("installed")
            _load_entry_points()
    return dict(sorted(_types.items()))


def find(name: str) -> "type[Block]":
    """The block type called `name`."""
    if "ours" not in _discovered:
        builtin_types()
    if name not in _types and name not in block_types():
        fix = suggest(name, _types, otherwise="`flowbss blocks` lists them")
        raise FlowError(f"there is no block type `{name}`: {fix}")
    return _types[name]


def _is_ours(block: "type[Block]") -> bool:
    return block.__module__.startswith(f"{PACKAGE}.")


def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=PACKAGE):
        try:
            entry.load()
        except Exception as error:  # someone else's code must not stop ours
            message = f"the plug-in `{entry.name}` was skipped: {type(error).__name__}: {error}"
            warnings.warn(message, FlowWarning, stacklevel=2)

"""Each block type registers here as its class is defined. `catalogue.py` looks them up."""

import importlib
import pkgutil
import threading
import warnings
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from flowbss.errors import FlowWarning

if TYPE_CHECKING:
    from flowbss.authoring.block import Block

PACKAGE = "flowbss.blocks"  # where our blocks are, and the entry point group for everyone's

_types: dict[str, "type[Block]"] = {}
discovering = threading.RLock()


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
    return {name: block for name, block in sorted(known().items()) if is_ours(block)}


def known() -> Mapping[str, "type[Block]"]:
    """Ours and those defined so far, without looking for installed plug-ins."""
    with discovering:
        _import_ours()
    return _types


@cache
def _import_ours() -> None:
    package = importlib.import_module(PACKAGE)
    for module in pkgutil.walk_packages(package.__path__, f"{PACKAGE}."):
        if not module.name.endswith("_kernels"):  # they load numba, and hold no block
            importlib.import_module(module.name)


def is_ours(block: "type[Block]") -> bool:
    return block.__module__.startswith(f"{PACKAGE}.")


def restore(name: str, block: "type[Block] | None") -> None:
    """Give `name` back to the block that had it, or to none."""
    if block is None:
        del _types[name]
    else:
        _types[name] = block

"""The blocks that ship with flowbss: one folder a stage, one file an algorithm.

Every block can be imported from here by its class name. They are found by the registry, so a new
block needs only its file.
"""

from functools import cache
from typing import Any

from flowbss.authoring import registry


@cache
def _by_class_name() -> dict[str, Any]:
    return {block.__name__: block for block in registry.builtin_types().values()}


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return list(_by_class_name())
    if not name[0].isupper() or name not in (blocks := _by_class_name()):
        raise AttributeError(f"module 'flowbss.blocks' has no attribute {name!r}")
    return blocks[name]


def __dir__() -> list[str]:
    return list(_by_class_name())

"""Which code a run depends on, and how a worker in another process gets the same."""

import secrets
import sys
import threading
import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import flowbss
from flowbss.authoring import catalogue, registry
from flowbss.authoring.block import Block
from flowbss.authoring.plugins import run_as_module
from flowbss.errors import FlowError
from flowbss.experiments.digests import digest, flowbss_digest, path_digest

importing: ContextVar[str | None] = ContextVar("importing", default=None)  # a plug-in's file

_loaded: dict[str, "Plugin"] = {}
_loading = threading.Lock()


class Plugin(NamedTuple):
    """A block type that does not ship with flowbss. A class from a notebook has no `path`."""

    name: str
    module: str
    path: str | None
    digest: str

    @classmethod
    def of(cls, block: type[Block]) -> "Plugin":
        if (path := _file_of(block)) is None:  # nothing can show that it is unchanged
            return cls(block.type_name, block.__module__, None, secrets.token_hex())
        files = [_file_of(base) for base in block.__mro__ if issubclass(base, Block)]
        source = digest([path_digest(file) for file in files if file])
        return cls(block.type_name, block.__module__, path, source)

    def load(self) -> None:
        """Run the class's file, which registers it, as the module that it was."""
        name = "__flowbss_main__" if self.module == "__main__" else self.module
        if not self.path:
            raise FlowError(f"`{self.name}` is in no .py file that a worker could import")
        token = importing.set(self.path)
        try:
            run_as_module(self.path, name)
        finally:
            importing.reset(token)


class Code(NamedTuple):
    """The flowbss and the plug-ins that a graph's blocks come from."""

    flowbss: str
    plugins: tuple[Plugin, ...]

    @classmethod
    def of(cls, types: Iterable[str]) -> "Code":
        others = sorted(set(types) - registry.builtin_types().keys())
        return cls(flowbss_digest(), tuple(Plugin.of(catalogue.find(name)) for name in others))

    @property
    def digest(self) -> str:
        return digest(self.flowbss, [(plugin.name, plugin.digest) for plugin in self.plugins])

    def place_of(self, error: Exception) -> str:
        """The line of a plug-in that a bug came through, as ` (my_blocks.py, line 7)`."""
        paths = {plugin.path for plugin in self.plugins}
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename in paths and not isinstance(error, FlowError):
                return f" ({Path(frame.filename).name}, line {frame.lineno})"
        return ""

    def load(self) -> None:
        """In a worker: make these blocks available, or refuse to give rows from other code."""
        if self.flowbss != flowbss_digest():
            raise FlowError(
                f"a worker has another flowbss ({flowbss.__version__}, in "
                f"{Path(flowbss.__file__).parent}): install the same one, and restart the workers"
            )
        with _loading:
            for plugin in self.plugins:
                if _loaded.get(plugin.name) != plugin:
                    _loaded.pop(plugin.name, None)
                    plugin.load()
                    if Plugin.of(catalogue.find(plugin.name)).digest != plugin.digest:
                        raise FlowError(f"{plugin.path} changed during the runs: start them again")
                    _loaded[plugin.name] = plugin


def _file_of(block: type) -> str | None:
    path = getattr(sys.modules.get(block.__module__), "__file__", None)
    return str(Path(path).absolute()) if path and Path(path).is_file() else None

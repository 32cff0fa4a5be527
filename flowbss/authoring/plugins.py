"""Other people's blocks, from a file or an installed package.

Whatever is wrong with a plug-in becomes a warning, so that it stops nothing else.
"""

import hashlib
import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from flowbss.authoring import registry
from flowbss.authoring.block import Block
from flowbss.authoring.reference import describe
from flowbss.errors import FlowError, FlowWarning, listing


def load_file(path: Path) -> None:
    """Run a Python file for the blocks that it defines."""
    if not os.path.isfile(path):
        raise FlowError(f"there is no plug-in file {path}")
    # Not its own name: a file called signal.py must not stand in for Python's.
    module = f"flowbss_plugin_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    before = dict(registry.known())
    loaded = _admit(f"{path}", partial(run_as_module, str(path.resolve()), module))
    if loaded and dict(registry.known()) == before:
        _warn(
            f"the plug-in {path} adds no block: it needs a flowbss.Block with a `run`, "
            "or a flowbss.Separator with a `source_model`"
        )


def load_installed() -> None:
    """Import each module that an installed package names in the entry point group."""
    from importlib.metadata import entry_points

    for entry in sorted(entry_points(group=registry.PACKAGE), key=lambda entry: entry.value):
        _admit(f"`{entry.name}`", entry.load)


def run_as_module(path: str, name: str) -> ModuleType:
    """Import the file from its text: cached bytecode misses an edit within the same second."""
    spec = spec_from_loader(name, SourceFileLoader(name, path))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    return module


def _admit(plugin: str, load: Callable[[], object]) -> bool:
    """Load a plug-in and keep those of its blocks that are sound. Says whether all were."""
    before, failure, problems = dict(registry.known()), None, dict[str, str]()
    try:
        problems |= _unfinished(load())
    except (Exception, SystemExit) as error:
        failure = _cause(error)
        _warn(f"the plug-in {plugin} was skipped: {failure}")
    for name, block in dict(registry.known()).items() - before.items():
        if problem := failure or _problem(block, before.get(name)):
            registry.restore(name, before.get(name))
            if not failure:
                problems[name] = problem
    for name, problem in problems.items():
        _warn(f"the block `{name}` of the plug-in {plugin} was skipped: {problem}")
    return not failure and not problems


def _unfinished(module: object) -> Iterator[tuple[str, str]]:
    """The module's own blocks that lack a method, though they are no base for others."""
    for name, block in inspect.getmembers(module, inspect.isclass):
        if issubclass(block, Block) and inspect.getmodule(block) is module:
            missing = block.__abstractmethods__ if hasattr(block, "run") else {"run"}
            if missing and name[0] != "_" and not block.__subclasses__():
                yield block.type_name, f"it has no method {listing(missing)}"


def _problem(block: type[Block], namesake: type[Block] | None) -> str | None:
    if namesake and namesake.__module__ != block.__module__:
        return "another plug-in has that name: rename the class, or set its `type_name`"
    try:
        describe(block)  # reads its ports and parameters, as validation, help and the schema will
    except Exception as error:
        return _cause(error)
    return None


def _cause(error: BaseException) -> str:
    """The error in one line, with the line of the plug-in that led to it."""
    message = str(error).strip().partition("\n")[0]
    cause = message if isinstance(error, FlowError) else f"{type(error).__name__}: {message}"
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.name == "<module>" and os.path.isfile(frame.filename):
            return f"{cause} ({Path(frame.filename).name}, line {frame.lineno})"
    return cause


def _warn(message: str) -> None:
    warnings.warn(message, FlowWarning, stacklevel=3)

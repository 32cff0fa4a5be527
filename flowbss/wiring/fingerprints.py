"""Telling whether a value, a file or a user's code is what it was in an earlier run."""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def fingerprint(value: object) -> object:
    """Equal for two values only if their contents are. One that cannot be read equals no other.

    Classes and functions count by their identity. A user's own also count by all that they name,
    so a block changes with the helper, the source model or the global variable that it uses.
    """
    digest = hashlib.sha256()
    pickler = _Pickler(SimpleNamespace(write=digest.update), protocol=5)
    try:
        pickler.dump(value)
        for code in pickler.code:  # grows as it is read
            if _is_users(code):
                pickler.dump(list(_named_by(code)))
    except Exception:  # pickling raises whatever an object's own methods do
        return object()
    return digest.digest(), tuple(pickler.code)


def file_state(path: str | Path) -> object:
    """Changes when a file is written or replaced, or when a folder's list of files does."""
    try:
        if os.path.isdir(path):
            return os.path.realpath(path), tuple(sorted(Path(path).rglob("*")))
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Pickler(pickle.Pickler):
    """Lists the `code` that it meets, where pickle would write only a name."""

    def __init__(self, file: Any, protocol: int) -> None:
        super().__init__(file, protocol)
        self.code: list[Any] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, obj: Any) -> int | None:
        decorated = callable(obj) and hasattr(obj, "__wrapped__")
        if not (decorated or isinstance(obj, type | FunctionType | ModuleType | CodeType)):
            return None
        if id(obj) not in self._places:
            self._places[id(obj)] = len(self.code)
            self.code.append(obj)
        return self._places[id(obj)]


def _is_users(code: Any) -> bool:
    """Whether it may be edited while Python runs, as an installed library is not."""
    name = code.__name__ if isinstance(code, ModuleType) else getattr(code, "__module__", None)
    if not name or name.partition(".")[0] in {"flowbss", *sys.stdlib_module_names}:
        return False
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name == "__main__" or LIBRARY_FOLDERS.isdisjoint(Path(file).parts)


def _named_by(code: Any) -> Iterator[Any]:
    """What the behaviour of a class or a function depends on."""
    if isinstance(code, type):
        yield from code.__bases__
        for name, member in vars(code).items():
            if isinstance(member, property):
                yield member.fget
            elif isinstance(member, cached_property):
                yield member.func
            elif isinstance(member, classmethod | staticmethod):
                yield member.__func__
            elif isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
                yield member
    elif isinstance(code, FunctionType):
        yield from (code.__code__, code.__defaults__, code.__kwdefaults__)
        yield from (cell.cell_contents for cell in code.__closure__ or ())
        yield from _looked_up(sorted(_names_in(code.__code__)), code.__globals__, set())
    elif not isinstance(code, ModuleType):
        yield code.__wrapped__


def _looked_up(names: list[str], scope: dict[str, Any], entered: set[int]) -> Iterator[Any]:
    """The values of `names` in `scope`, and in the user's modules that they lead to."""
    entered.add(id(scope))
    for value in (scope[name] for name in names if name in scope):
        yield value
        if isinstance(value, ModuleType) and _is_users(value) and id(vars(value)) not in entered:
            yield from _looked_up(names, vars(value), entered)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)

"""How kernels are compiled: serial, free of the GIL, cached on disk, and announced."""

import hashlib
import logging
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise, but a NaN must stay a NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}
_IMPORT = re.compile(r"^(?:from|import) (flowbss[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


def kernel(function: F, **options: Any) -> F:
    """Compile `function` on its first call, and keep the machine code for later processes."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def lean_kernel(function: F) -> F:
    """A kernel that cannot allocate. In return it counts no references, so slices cost nothing."""
    return kernel(function, _nrt=False)


def subroutine(function: F) -> F:
    """Compile `function` for kernels to call. It is lean too."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    # Left as a call, it would round differently in the run that compiles it and in later ones.
    options["forceinline"] = True
    return cast(F, numba.njit(_nrt=False, **options)(function))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba watches only a kernel's own file, but compiles in what that file imports too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest(function.__module__)


@cache
def _digest(module: str) -> bytes:
    """Of a loaded module's source, and of all that it imports from flowbss, however indirectly."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = set()
    for parent, names in _IMPORT.findall(source.decode(errors="replace")):
        imported |= {parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))}
    digests = [_digest(name) for name in sorted(imported) if name in sys.modules]
    return hashlib.sha256(b"".join([source, *digests])).digest()


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why a first run pauses. numba sends no event when it loads from its cache."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced and compilation.data["dispatcher"].__module__.startswith("flowbss"):
            self.announced = True
            logging.getLogger("flowbss").info(
                "Compiling for this machine. This takes a few seconds, once for each algorithm."
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())

"""How kernels are compiled: serial, free of the GIL, cached on disk, and announced."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise, but a NaN must stay a NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: F, **options: Any) -> F:
    """Compile `function` on its first call, and keep the machine code for later processes."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # neither the install nor the home folder can be written
        return cast(F, numba.njit(**_OPTIONS, **options)(function))


def lean_kernel(function: F) -> F:
    """A kernel that cannot allocate. In return it counts no references, so slices cost nothing."""
    return kernel(function, _nrt=False)


def subroutine(function: F) -> F:
    """Compile `function` for kernels of the same module to call. It is lean too."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    # Left as a call, it would round differently in the run that compiles it and in later ones.
    options["forceinline"] = True
    return cast(F, numba.njit(_nrt=False, **options)(function))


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

"""Where the process starts."""

import _thread
import gc
import io
import os
import sys
import time
from typing import Any


def start() -> None:
    # Loading numba makes some 250,000 objects that live to the end. Looking for garbage among
    # them, as they come and again at exit, would take a fifth of a short run.
    gc.set_threshold(500_000, 20, 100)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, and `print` would send messages to standard output
            setattr(sys, name, open(os.devnull, mode, errors="replace"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale lacks must not stop a run
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.unraisablehook = _interrupt_again
    try:
        from flowbss.cli import main

        main()
    except (KeyboardInterrupt, Exception) as error:
        if _began_as_interrupt(error):
            raise SystemExit(130) from None
        raise
    finally:
        gc.freeze()


def _began_as_interrupt(error: BaseException | None) -> bool:
    """A Ctrl-C that lands in an import or in a lock may come out as another error."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _interrupt_again(unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a callback from C, as while numba loads a kernel."""
    if issubclass(unraisable.exc_type, KeyboardInterrupt):
        # A `threading.Timer` waits here for its thread, and on a busy machine would be hit itself.
        _thread.start_new_thread(_interrupt_soon, ())
    else:
        sys.__unraisablehook__(unraisable)


def _interrupt_soon() -> None:
    time.sleep(0.02)  # for the callback to return
    _thread.interrupt_main()


if __name__ == "__main__":
    start()

"""Progress bars, warnings and notices, all on standard error."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from flowbss.errors import FlowWarning

if TYPE_CHECKING:
    from flowbss.authoring.observer import Observer


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up now: a progress bar replaces it


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Print the library's warnings and notices as plain lines."""
    logger, handler = logging.getLogger("flowbss"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", FlowWarning)
            warnings.showwarning = _show_warning
            yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar() -> Iterator["Observer"]:
    """An observer that draws a bar on a terminal, and nothing in a pipe."""
    from flowbss.authoring.observer import Observer

    if not sys.stderr.isatty():
        yield Observer()
        return

    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description:<24}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("starting", total=None)

    class Bar(Observer):
        def progress(self, block: str, done: int, total: int | None) -> None:
            bar.update(task, description=block, completed=done, total=total or 1)

    with bar:
        yield Bar()

"""The workbench: a local page on which to edit a graph, and to hear any of its wires.

A `Session` does the work, and needs no browser. `serve` shows one, and needs the extra `ui`.
"""

from collections.abc import Callable
from importlib.util import find_spec

from flowbss.errors import FlowError
from flowbss.workbench.session import Session

__all__ = ["Session", "serve"]


def serve(session: Session, port: int = 0, ready: Callable[[str], object] = print) -> None:
    """Show `session` until Ctrl-C, on any free port by default. `ready` is told the address."""
    if find_spec("nicegui") is None:
        raise FlowError(
            'the workbench needs the extra `ui`: in flowbss\'s folder, run `pip install ".[ui]"`'
        )
    from flowbss.workbench import server

    server.serve(session, port, ready)

"""`flowbss edit`."""

import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.options import flag, option


def edit(
    name: options.GraphName,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="The recording, if the graph takes one."),
    ] = None,
    *,
    output: Annotated[
        Path | None,
        option("DIR", "Where the graph's sinks write; by default they do not.", "-o", "--output"),
    ] = None,
    reading: options.Files,
    sync: options.Sync = False,
    plugins: options.Plugins = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    port: Annotated[int, option("N", "The port; by default any free one.", min=0, max=65535)] = 0,
    no_browser: Annotated[bool, flag("--no-browser", "Only print the address.")] = False,
) -> None:
    """Edit a graph on a local page, and hear any of its wires."""
    import signal
    import threading
    import webbrowser

    from flowbss.workbench import Session, serve

    def ready(address: str) -> None:
        print(f"Editing {session.document.path} at {address}\nCtrl-C stops it.", flush=True)
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    session = Session(
        name,
        files or (),
        output,
        sync=sync,
        seed=seed,
        force=force,
        plugins=plugins or (),
        **asdict(reading),
    )
    # Closing the terminal must not lose what was typed. Under nohup the server lives on.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        with suppress(KeyboardInterrupt):
            serve(session, port, ready)
    finally:
        if rescued := session.close():
            print(f"The changes that you had not saved are in {rescued}", file=sys.stderr)

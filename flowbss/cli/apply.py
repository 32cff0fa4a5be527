"""`flowbss apply`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.terminal import progress_bar


def apply(
    saved: Annotated[
        Path, typer.Argument(metavar="FILE.npz", help="From `flowbss separate --save-demixer`.")
    ],
    files: options.Recording,
    output: options.Output,
    reading: options.Files,
    cores: options.Cores,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Separate a recording with a saved demixer.

    It learns nothing, so the microphones and the talkers must be where they were.
    """
    began = time.perf_counter()
    from flowbss.cli.summary import print_summary
    from flowbss.recording.files import apply

    with progress_bar() as bar:
        result = apply(
            saved, files, output, observer=bar, force=force, **asdict(reading), **asdict(cores)
        )
    print_summary(result, time.perf_counter() - began, as_json)

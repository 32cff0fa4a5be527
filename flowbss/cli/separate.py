"""`flowbss separate`."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.options import option
from flowbss.cli.terminal import progress_bar


def separate(
    context: typer.Context,
    files: options.Recording,
    output: options.Output,
    *,
    method: options.Method,
    activity: Annotated[
        Path | None,
        option("FILE", "Who speaks when, as RTTM or Audacity's labels. It names the tracks too."),
    ] = None,
    reading: options.Files,
    sync: options.Sync = False,
    save_demixer: Annotated[
        Path | None, option("FILE.npz", "Keep what was learned, for `flowbss apply`.")
    ] = None,
    changes: options.Changes,
    seed: options.Seed = 0,
    hardware: options.Hardware,
    probe: options.Probe = None,
    report: options.Report = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Separate one recording into a file for each source."""
    began = time.perf_counter()
    from flowbss.cli.summary import print_summary
    from flowbss.recording.files import separate_files

    with progress_bar() as bar:
        result = separate_files(
            files,
            output,
            method=method.graph(changes, activity),
            sync=sync,
            save_demixer=save_demixer,
            probe=probe or (),
            report=report and context.obj,
            seed=seed,
            observer=bar,
            force=force,
            **asdict(reading),
            **asdict(hardware),
        )
    print_summary(result, time.perf_counter() - began, as_json)

"""`flowbss apply`."""

import time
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
    form: options.Format = None,
    start: options.Start = 0,
    duration: options.Duration = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Separate another recording from the same set-up with a saved demixer, learning nothing."""
    began = time.perf_counter()
    from flowbss.cli.recording import Handling, Outputs, open_recording
    from flowbss.cli.summary import print_summary
    from flowbss.context import Run
    from flowbss.demixer_files import LinearDemixer
    from flowbss.driver.separating import apply_demixer, demixed_shape

    handling = Handling(start, duration, rate, options.channel_list(channels), form)
    with progress_bar() as bar, Run(output=output, threads=threads, observer=bar) as run:
        with run.step("read") as context:
            demixer = LinearDemixer.load(context.input_file(saved))
        outputs = Outputs(files, handling, demixer.tracks, run)
        recording = open_recording(files, handling, run)
        outputs.check(demixed_shape(demixer, recording.shape))
        outputs.write(found := apply_demixer(demixer, recording, run))
    print_summary({"sources": found}, run, time.perf_counter() - began, as_json)

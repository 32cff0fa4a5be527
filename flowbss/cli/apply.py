"""`flowbss apply`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options


def apply(
    saved: Annotated[
        Path, typer.Argument(metavar="FILE.npz", help="From `flowbss separate --save-demixer`.")
    ],
    files: options.Recording,
    output: options.Output,
    handling: options.Handling,
    cores: options.Cores,
    as_json: options.Json = False,
) -> None:
    """Separate another recording from the same set-up with a saved demixer, learning nothing."""
    began = time.perf_counter()
    from flowbss.cli.recording import names_of, open_recording
    from flowbss.cli.summary import print_summary
    from flowbss.demixer_files import LinearDemixer
    from flowbss.driver.separating import apply_demixer, demixed_shape

    with cores.running(output) as run:
        with run.step("read") as context:
            demixer = LinearDemixer.load(context.input_file(saved))
        named = dict(zip(names_of(files), files, strict=True))
        if len(named) == len(files) and sorted(named) == sorted(demixer.files):
            files = [named[name] for name in demixer.files]
        recording, outputs, _ = open_recording(files, handling, run, demixer.tracks)
        outputs.check(demixed_shape(demixer, recording.shape))
        outputs.write(found := apply_demixer(demixer, recording, run))
    print_summary({"sources": found}, run, time.perf_counter() - began, as_json)

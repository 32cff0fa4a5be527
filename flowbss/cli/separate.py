"""`flowbss separate`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.options import option


def separate(
    context: typer.Context,
    files: options.Recording,
    output: options.Output,
    *,
    method: options.Method,
    handling: options.Handling,
    sync: Annotated[
        bool,
        options.flag(
            "--sync", "The files are from separate recorders: remove their offsets and drifts."
        ),
    ] = False,
    save_demixer: Annotated[
        Path | None, option("FILE.npz", "Keep what was learned, for `flowbss apply`.")
    ] = None,
    changes: options.Changes,
    seed: options.Seed = 0,
    hardware: options.Hardware,
    report: options.Report = False,
    as_json: options.Json = False,
) -> None:
    """Separate one recording into DIR/source_1.wav, source_2.wav and so on."""
    began = time.perf_counter()
    from flowbss.cli.recording import separate_recording
    from flowbss.cli.summary import print_summary, start_report
    from flowbss.context import Context

    graph = method.graph(changes)
    with hardware.running(output, seed) as run:
        title = ", ".join(Path(file).name for file in files[:3]) + ", …" * (len(files) > 3)
        page = start_report(context, graph, run, title) if report else None
        found, clocks = separate_recording(graph, files, handling, run, save_demixer, sync)
        results = {"sources": found} | ({"clocks": clocks} if clocks else {})
        if page:
            page.write(results)
        elif (old := output / "report.html").is_file():
            Context("write", run).warn(f"{old} is not from this run: --report renews it")
    print_summary(results, run, time.perf_counter() - began, as_json)

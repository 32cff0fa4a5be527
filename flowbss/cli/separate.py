"""`flowbss separate`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.terminal import progress_bar


def separate(
    context: typer.Context,
    files: options.Recording,
    output: options.Output,
    method: options.Method = "auto",
    sources: options.Sources = None,
    images: options.Images = False,
    form: options.Format = None,
    start: options.Start = 0,
    duration: options.Duration = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    sync: Annotated[
        bool,
        typer.Option(
            "--sync", help="The files are from separate recorders: remove their offsets and drifts."
        ),
    ] = False,
    save_demixer: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="Keep what was learned, for `flowbss apply`."),
    ] = None,
    sets: options.Sets = None,
    swaps: options.Swaps = None,
    plugins: options.Plugins = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    report: options.Report = False,
    as_json: options.Json = False,
) -> None:
    """Separate one recording into DIR/source_1.wav, source_2.wav and so on."""
    began = time.perf_counter()
    from flowbss.cli.recorders import open_recorders
    from flowbss.cli.recording import Handling, separate_recording
    from flowbss.cli.summary import print_summary
    from flowbss.context import Run

    graph = options.changed(options.method_graph(method, sources, images), swaps, sets)
    handling = Handling(start, duration, rate, options.channel_list(channels), form)
    with progress_bar() as bar, Run(seed=seed, output=output, threads=threads, observer=bar) as run:
        title = ", ".join(Path(file).name for file in files[:3]) + ", …" * (len(files) > 3)
        page = options.start_report(context, graph, run, title) if report else None
        graph.validate()
        joined, clocks = open_recorders(files, handling, run) if sync else (None, None)
        found = separate_recording(graph, files, handling, run, save_demixer, joined)
        results = {"sources": found} | ({"clocks": clocks} if clocks else {})
        if page:
            page.write(results)
    print_summary(results, run, time.perf_counter() - began, as_json)

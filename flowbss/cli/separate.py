"""`flowbss separate`."""

import time
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.terminal import progress_bar


def separate(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="One multichannel file, or one file a microphone."),
    ],
    output: options.Output,
    method: Annotated[
        str, typer.Option(metavar="M", help="A name from `flowbss graphs`, or a YAML file.")
    ] = "auto",
    sources: Annotated[
        int | None, typer.Option(metavar="N", help="How many sources; by default one a microphone.")
    ] = None,
    sets: options.Sets = None,
    swaps: options.Swaps = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Separate one recording into DIR/source_1.wav, source_2.wav and so on."""
    start = time.perf_counter()
    from flowbss.blocks.sinks.write_audio import WriteAudio
    from flowbss.blocks.sources.read_audio import ReadAudio
    from flowbss.cli.summary import print_summary
    from flowbss.context import Run
    from flowbss.separation import load_method, run_method

    graph = options.changed(load_method(method, sources), swaps, sets)
    graph.validate()
    with progress_bar() as bar, Run(seed=seed, output=output, threads=threads, observer=bar) as run:
        mixture = run.call("read", ReadAudio(path=files), {})["out"]
        found = run_method(graph, mixture, run)
        run.call("write", WriteAudio(path="source_{n}.wav"), {"signal": found})
    print_summary({"sources": found}, run, time.perf_counter() - start, as_json)

"""`flowbss batch`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flowbss.cli import options
from flowbss.cli.options import option
from flowbss.cli.terminal import progress_bar
from flowbss.errors import counted


def batch(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="DIR_OR_FILE", help="Each file is one whole recording."),
    ],
    output: options.Output,
    *,
    pattern: Annotated[
        str | None, option("GLOB", "Which files to take in folders; by default all audio.")
    ] = None,
    method: options.Method,
    reading: options.Files,
    changes: options.Changes,
    seed: options.Seed = 0,
    parallel: options.Parallel,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Separate many recordings, each into a folder of its own. It resumes where it stopped."""
    from flowbss.cli.outcomes import print_outcome
    from flowbss.experiments.batches import batch

    with progress_bar() as bar:
        by_folder = batch(
            inputs,
            output,
            pattern=pattern,
            method=method.graph(changes),
            seed=seed,
            observer=bar,
            force=force,
            **asdict(reading),
            **asdict(parallel),
        )
    rows = list(by_folder.values())
    failed = sum(bool(row.error) for row in rows)
    if as_json:
        records = [
            {**row.labels, "folder": str(folder)}
            | {name: getattr(row, name) for name in ("seconds", "reused", "warnings", "error")}
            for folder, row in by_folder.items()
        ]
        print(json.dumps({"recordings": records}, indent=2))
    else:
        print(f"separated {len(rows) - failed} of {counted(len(rows), 'recording')} into {output}")
    print_outcome(rows)
    raise typer.Exit(1 if failed else 0)

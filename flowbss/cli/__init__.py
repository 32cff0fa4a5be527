"""The `flowbss` command. Each subcommand is a short module that calls into the library.

They import the library inside their functions, so that `flowbss --help` answers at once.
"""

import shlex
import signal
import sys
from typing import Annotated

import typer

import flowbss
from flowbss.cli import (
    apply,
    batch,
    blocks,
    draw,
    edit,
    graphs,
    run,
    schema,
    score,
    separate,
    stream,
    sweep,
    validate,
)
from flowbss.cli.groups import with_groups
from flowbss.cli.terminal import reporting
from flowbss.errors import FlowError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    separate.separate,
    batch.batch,
    apply.apply,
    stream.stream,
    run.run,
    edit.edit,
    sweep.sweep,
    score.score,
    validate.validate,
    blocks.blocks,
    graphs.graphs,
    draw.draw,
    schema.schema,
):
    app.command(cls=score.ListOptions if command is score.score else None)(with_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"flowbss {flowbss.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Take a recording made with several microphones apart into its sources.

    Try `flowbss run meeting -o meeting`, then `flowbss separate meeting/mixture.wav -o out`.
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. The exit status is 0, 2 for wrong input, or 1 for anything else."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as on Ctrl-C
    typed = sys.argv[1:] if arguments is None else arguments
    try:
        with reporting():  # `obj` is the command as typed, which a report quotes
            app(arguments, prog_name="flowbss", obj=shlex.join(["flowbss", *typed]))
    except FlowError as error:
        print(*(f"error: {line}" for line in str(error).split("\n")), sep="\n", file=sys.stderr)
        sys.exit(2)

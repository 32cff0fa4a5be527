"""Options that several commands share."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowbss.errors import FlowError, GraphError

if TYPE_CHECKING:
    from flowbss.context import Run
    from flowbss.graph import Graph
    from flowbss.report.runs import RunReport

GraphName = Annotated[
    str, typer.Argument(metavar="GRAPH", help="A YAML file, or the name of a shipped graph.")
]
Output = Annotated[
    Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write files in.")
]
TextFile = Annotated[
    Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write it, and not print it.")
]
Sets = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a parameter of the graph (fft_size=2048) or of a block (ica.iterations=50).",
    ),
]
Swaps = Annotated[
    list[str] | None,
    typer.Option(
        "--swap", metavar="BLOCK=TYPE", help="Replace a block (ica=auxiva), before --set."
    ),
]


def _load_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        from flowbss.plugins import load_file

        load_file(path)


Plugins = Annotated[  # loaded as the option is read, so a command only has to offer it
    list[Path] | None,
    typer.Option(
        "--plugin", metavar="FILE", callback=_load_plugins, help="A Python file of your own blocks."
    ),
]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed for all that is random.")]
Threads = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="How many threads; by default one a core. Results are the same."
    ),
]
Report = Annotated[
    bool, typer.Option("--report", help="Also write DIR/report.html, to see and hear the result.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]

Recording = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...", help="One multichannel file, one file a microphone, or a table."
    ),
]
Method = Annotated[
    str, typer.Option(metavar="M", help="A name from `flowbss graphs`, or a YAML file.")
]
Sources = Annotated[
    int | None,
    typer.Option(metavar="N", help="How many sources it holds; by default one a microphone."),
]
Images = Annotated[
    bool, typer.Option("--images", help="Give each source at every microphone: stereo from stereo.")
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="F",
        help="wav (float; the default), flac, aiff, ogg, mp3, csv, tsv or npy. Add an encoding as "
        "in wav:pcm16 or flac:pcm24.",
    ),
]
Start = Annotated[float, typer.Option(metavar="SECONDS", help="Where to start reading.")]
Duration = Annotated[float | None, typer.Option(metavar="SECONDS", help="The most to read.")]
Channels = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="Use only these: numbers from 0, or names, as in 0,2,4-7."),
]
Rate = Annotated[
    float | None, typer.Option(metavar="HZ", help="Rows a second, for a table without times.")
]


def method_graph(method: str, sources: int | None, images: bool) -> "Graph":
    """The graph that `--method`, `--sources` and `--images` ask for."""
    from flowbss.separation import load_method, with_option

    graph = load_method(method, sources)
    return with_option(graph, "reference", "all", "--images") if images else graph


def start_report(context: typer.Context, graph: "Graph", run: "Run", title: str) -> "RunReport":
    """What `--report` asks for: it follows `run`, and is written before that ends."""
    from flowbss.report.runs import RunReport

    return RunReport(graph, run, title, command=context.obj)


def channel_list(text: str | None) -> tuple[int | str, ...]:
    """`0,2,4-7` as numbers; anything else is a channel's name."""
    channels: list[int | str] = []
    for item in map(str.strip, text.split(",") if text else ()):
        if span := re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", item):
            first, last = int(span[1]), int(span[2] or span[1])
            channels += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        else:
            channels.append(item)
    return tuple(channels)


def changed(graph: "Graph", swaps: Iterable[str] | None, sets: Iterable[str] | None) -> "Graph":
    """`graph` after every `--swap`, and then every `--set`."""
    for option, assignments in (("--swap", swaps), ("--set", sets)):
        for assignment in assignments or ():
            key, equals, text = assignment.partition("=")
            try:
                if not equals:
                    raise FlowError("write it as NAME=VALUE, with no spaces")
                if option == "--swap":
                    graph = graph.swap(key.strip(), text.strip(), source=option)
                else:
                    graph = graph.set(key.strip(), value_of(text), source=option)
            except FlowError as error:
                raise FlowError(f"{option} {assignment}: {error}") from None
    return graph


def value_of(text: str) -> Any:
    """A value from the command line, read as YAML: `50`, `null`, `[a.wav, b.wav]`."""
    from flowbss import yaml_text
    from flowbss.paths import Located

    try:
        value, _ = yaml_text.parse(text, "", None)
    except GraphError:
        if text.startswith("["):
            raise
        value = {}
    # Bare text stays whole: in a file's name, `#`, `: ` and `{n}` are not YAML.
    is_bare = isinstance(value, str | dict) and not text.startswith(("'", '"'))
    return Located.at(None, text) if is_bare and text[:1] + text[-1:] != "{}" else value

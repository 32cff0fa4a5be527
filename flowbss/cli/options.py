"""Options that several commands share. A command takes a whole dataclass as one parameter."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowbss.errors import FlowError

if TYPE_CHECKING:
    from flowbss.experiments.workers import Workers
    from flowbss.wiring.graph import Graph


def option(metavar: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **settings)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def _load_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        from flowbss.authoring.plugins import load_file

        load_file(path)
    return paths


GraphName = Annotated[
    str, typer.Argument(metavar="GRAPH", help="A YAML file, or the name of a shipped graph.")
]
Recording = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE", help="One multichannel file, one file a microphone, or a table."
    ),
]
MethodName = Annotated[str, option("M", "A name from `flowbss graphs`, or a YAML file.")]
Output = Annotated[Path, option("DIR", "The folder to write files in.", "-o", "--output")]
TextFile = Annotated[Path | None, option("FILE", "Write it, and not print it.", "-o", "--output")]
Plugins = Annotated[  # loaded as the option is read, so a command only has to offer it
    list[Path] | None,
    option("FILE", "A Python file of your own blocks.", "--plugin", callback=_load_plugins),
]
Seed = Annotated[int, option("N", "The seed for all that is random.")]
Report = Annotated[
    bool, flag("--report", "Also write DIR/report.html, to see and hear the result.")
]
Probe = Annotated[
    list[str] | None,
    option("WIRE", "Also write what is on that wire (stft, separate.iva) in DIR/probes."),
]
Force = Annotated[
    bool, flag("--force", "Replace files that flowbss did not write, or that were edited since.")
]
Sync = Annotated[
    bool, flag("--sync", "The files are from separate recorders: remove their offsets and drifts.")
]
Json = Annotated[bool, flag("--json", "Print the results as JSON.")]


@dataclass(frozen=True)
class Changes:
    """What to change in a graph."""

    sets: Annotated[
        list[str] | None,
        option(
            "KEY=VALUE",
            "Change a parameter of the graph (fft_size=2048) or of a block (ica.iterations=50).",
            "--set",
        ),
    ] = None
    swaps: Annotated[
        list[str] | None,
        option("BLOCK=TYPE", "Replace a block (ica=auxiva), before --set.", "--swap"),
    ] = None
    plugins: Plugins = None

    def made_to(self, graph: "Graph") -> "Graph":
        """`graph` after every `--swap`, and then every `--set`."""
        from flowbss.wiring.yaml_text import value_of

        for name, assignments in (("--swap", self.swaps), ("--set", self.sets)):
            for assignment in assignments or ():
                key, equals, text = assignment.partition("=")
                try:
                    if not equals:
                        raise FlowError("write it as NAME=VALUE, with no spaces")
                    if name == "--swap":
                        graph = graph.swap(key.strip(), text.strip(), source=name)
                    else:
                        graph = graph.set(key.strip(), value_of(text), source=name)
                except FlowError as error:
                    raise FlowError(f"{name} {assignment}: {error}") from None
        return graph


@dataclass(frozen=True)
class Method:
    """Which method to separate with, and what to ask of it."""

    method: MethodName = "auto"
    sources: Annotated[
        int | None, option("N", "How many sources you want; by default they are counted.")
    ] = None
    images: Annotated[
        bool, flag("--images", "Give each source at every microphone: stereo from stereo.")
    ] = False

    def shorthands(self) -> dict[str, tuple[str, Any]]:
        """The parameter of the graph that each option sets, and its value or None."""
        reference = "all" if self.images else None
        return {"--sources": ("sources", self.sources), "--images": ("reference", reference)}

    def graph(self, changes: Changes, activity: Path | None = None) -> "Graph":
        from flowbss.recording.methods import load_method, with_option
        from flowbss.wiring.definition import escaped

        graph = load_method(self.method)
        asked = self.shorthands() | {
            "--activity": ("activity", activity and escaped(str(activity)))
        }
        given = {name: pair for name, pair in asked.items() if pair[1] is not None}
        for name, (parameter, value) in given.items():
            graph = with_option(graph, parameter, value, name)
        graph = changes.made_to(graph)
        for name, (parameter, value) in given.items():
            if graph.definition.params[parameter] != value:
                raise FlowError(
                    f"{name} sets `{parameter}` to {value}, but --set gives it another value: "
                    "leave one of them out"
                )
        return graph


@dataclass(frozen=True)
class Files:
    """What to take from a recording's files, and how to write the result."""

    format: Annotated[
        str | None,
        option(
            "F",
            "wav, flac, aiff, ogg, mp3, csv, tsv, npy, edf or bdf. Add an encoding as in "
            "wav:pcm16. By default float wav, but a table or a `debleed` track is written as it "
            "came.",
        ),
    ] = None
    start: Annotated[float, option("SECONDS", "Where to start reading.")] = 0
    duration: Annotated[float | None, option("SECONDS", "The most to read.")] = None
    channels: Annotated[
        str | None, option("LIST", "Use only these: numbers from 0, or names, as in 0,2,4-7.")
    ] = None
    rate: Annotated[float | None, option("HZ", "Rows a second, for a table without times.")] = None


@dataclass(frozen=True)
class Cores:
    """What a run works on. Each field is the library's keyword of that name."""

    threads: Annotated[
        int | None, option("N", "How many threads; by default one a core. Results are the same.")
    ] = None


@dataclass(frozen=True)
class Hardware(Cores):
    """The same for a run of a graph, whose blocks may use a GPU."""

    device: Annotated[str, option("cpu|cuda", "cuda uses an NVIDIA GPU, through CuPy.")] = "cpu"


@dataclass(frozen=True)
class Parallel(Hardware):
    """What many runs work on."""

    jobs: Annotated[int, option("N", "How many runs at once, on this machine.", "-j", "--jobs")] = 1
    cluster: Annotated[
        str | None, option("ADDRESS", "Run on the dask scheduler at this address.")
    ] = None

    def workers(self) -> "Workers":
        from flowbss.experiments.workers import Workers

        return Workers(**asdict(self))

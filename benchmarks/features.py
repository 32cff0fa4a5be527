"""Time and peak memory of each feature, through the command and through Python.

    python benchmarks/features.py [PART...] [--minutes 2.5] [--cpu]

Each part runs on 10 s of simulated sound and on `--minutes` of it, with the kernels compiled. A
cell gives the seconds, how many times real time that is, and the process's peak memory. The
command's time includes its start. Python's is that of a call in a process that has made one before.
The default length is just enough for any recording to be taken in segments.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from processes import FLOWBSS, Cost, gigabytes, measured

import flowbss
from flowbss import Graph, experiments

SMALL_SECONDS = 10
GRAPHS = Path(__file__).with_name("graphs")


@dataclass(frozen=True)
class Use:
    """One use of flowbss, which can be typed as a command or made as a call."""

    verb: str
    subject: Any = None  # the graph or the demixer that comes before the files
    files: list = field(default_factory=list)
    options: dict = field(default_factory=dict)  # for `run`, what is `--set`

    def command(self, output: str) -> list:
        words = [self.verb, *filter(None, [self.subject]), *self.files, "-o", output]
        for name, value in self.options.items():
            if self.verb == "run":
                words += ["--set", f"{name}={json.dumps(value)}"]
            else:
                words += [f"--{name}"] if value is True else [f"--{name}", value]
        return [*FLOWBSS, *words]

    def call(self, output: str) -> Callable[[], object]:
        """The same in Python, ready to be timed."""
        match self.verb:
            case "separate":
                return partial(flowbss.separate_files, self.files, output, **self.options)
            case "apply":
                return partial(flowbss.apply, self.subject, self.files, output)
            case "batch":
                return partial(experiments.batch, self.files, output)
            case "sweep":
                return partial(
                    experiments.sweep, self.subject, recordings=self.files, output=output
                )
        graph = Graph.load(self.subject)
        for name, value in self.options.items():
            graph = graph.set(name, value)
        if self.verb == "run again":
            graph.run(output=output)
            graph = graph.set("criterion", "max_snr")
        return partial(graph.run, output=output)


def separate(*files: Path, **options: Any) -> Use:
    return Use("separate", files=list(files), options=options)


def run(graph: str | Path, voices: list[str], verb: str = "run") -> Use:
    """A graph whose block `voices` reads these files."""
    return Use(verb, graph, options={"voices.files": voices, "voices.count": len(voices)})


PARTS: dict[str, tuple[str, Callable[[Any], Use]]] = {
    "meeting": ("a meeting at 4 microphones", lambda x: separate(x.meeting)),
    "activity": ("the meeting with `--activity`", lambda x: separate(x.meeting, activity=x.turns)),
    "report": (
        "the meeting with `--probe turns.masks --report`",
        lambda x: separate(x.meeting, probe="turns.masks", report=True),
    ),
    "fault": ("the meeting with a failing microphone", lambda x: separate(x.faulty)),
    "sync": ("the meeting on two recorders, `--sync`", lambda x: separate(*x.recorders, sync=True)),
    "apply": ("`apply` on the meeting", lambda x: Use("apply", x.demixer, [x.meeting])),
    "m4a": ("a meeting as stereo M4A at 48 kHz", lambda x: separate(x.m4a)),
    "walkers": ("2 walkers at 4 microphones", lambda x: separate(x.walkers)),
    "debleed": (
        "`debleed`, 3 tracks at 48 kHz",
        lambda x: separate(*x.interview, method="debleed"),
    ),
    "batch": (
        "`batch`, stereo clips of 5 to 10 s",
        lambda x: Use("batch", files=[x.corpus / "mix"]),
    ),
    "sweep": ("`sweep fast`, a corpus of such clips", lambda x: Use("sweep", "fast", [x.corpus])),
    "beamformer": (
        "`fast`, a beamformer and masks, 4 microphones",
        lambda x: separate(x.party, method=GRAPHS / "beamformer.yaml", sources=2),
    ),
    "ideal_masks": (
        "ideal masks and `sum`, 2 microphones",
        lambda x: run(GRAPHS / "ideal_masks.yaml", x.voices[:2]),
    ),
    "two_bands": ("`run two_bands`", lambda x: run("two_bands", x.voices[:2])),
    "by_direction": ("`run by_direction`", lambda x: run("by_direction", x.voices)),
    "mvdr": ("`run wpe_ilrma_mvdr`", lambda x: run("wpe_ilrma_mvdr", x.voices[:2])),
    "reuse": (
        "`wpe_ilrma_mvdr` again, with another `criterion`",
        lambda x: run("wpe_ilrma_mvdr", x.voices[:2], "run again"),
    ),
}


def cost_of_command(use: Use) -> Cost | None:
    if use.verb == "run again":  # commands keep nothing
        return None
    with tempfile.TemporaryDirectory() as output:
        return measured(use.command(output))[0]


def cost_of_call(use: Use) -> Cost:
    flowbss.cache.clear()
    with tempfile.TemporaryDirectory() as output:
        call = use.call(output)
        began, cpu = time.perf_counter(), time.process_time()
        call()
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu
    return Cost(seconds, cpu_seconds, gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))


def costs_of_calls(uses: list[Use]) -> list[Cost]:
    """In one new process, from small to large, as its peak can only rise."""
    described = json.dumps([vars(use) for use in (uses[0], *uses)], default=str)
    printed = measured([sys.executable, __file__, "--calls", described])[1]
    return [Cost(*figures) for figures in json.loads(printed)[1:]]


def cell(cost: Cost | None, duration: float, cpu: bool) -> str:
    if cost is None:
        return ""
    seconds = cost.cpu_seconds if cpu else cost.seconds
    return f"{seconds:.{1 + (seconds < 1)}f} s, {duration / seconds:.0f}x, {cost.peak_gb:.2f} GB"


def print_table(parts: list[str], minutes: float, cpu: bool, folder: Path) -> None:
    from feature_inputs import Inputs  # its imports would count toward the calls' memory

    durations = SMALL_SECONDS, 60 * minutes
    inputs = [Inputs(seconds, folder / str(n)) for n, seconds in enumerate(durations)]
    sizes = f"{SMALL_SECONDS} s", f"{minutes:g} min"
    headings = [f"{way}, {size}" for way in ("command", "Python") for size in sizes]
    print(f"| what | {' | '.join(headings)} |\n{'|---' * 5}|")
    for label, use_on in (PARTS[part] for part in parts):
        uses = [use_on(each) for each in inputs]
        cost_of_command(uses[0])  # compiles the kernels
        costs = [*map(cost_of_command, uses), *costs_of_calls(uses)]
        cells = map(partial(cell, cpu=cpu), costs, 2 * durations)
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--minutes", type=float, default=2.5, help="of the large input")
    parser.add_argument("--cpu", action="store_true", help="give CPU time, for a busy machine")
    parser.add_argument("--calls", type=json.loads, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    warnings.simplefilter("ignore", flowbss.FlowWarning)
    if given.calls:
        print(json.dumps([cost_of_call(Use(**fields)) for fields in given.calls]))
        return
    with tempfile.TemporaryDirectory() as folder:
        print_table(given.parts, given.minutes, given.cpu, Path(folder))


if __name__ == "__main__":
    main()

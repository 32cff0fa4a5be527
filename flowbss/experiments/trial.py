"""One run of a sweep, as plain data that another process can carry out."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from flowbss import registry
from flowbss.context import Observer, Run
from flowbss.errors import FlowError
from flowbss.experiments.recordings import Recording
from flowbss.experiments.rows import Row
from flowbss.plan import Feeds, Outlet, Plan, Task
from flowbss.scheduler import execute
from flowbss.scores import History, Scores


class Step(NamedTuple):
    """A task of a plan, with its block as a type's name and parameters."""

    name: str
    type: str
    params: dict[str, Any]
    feeds: Feeds


class Recipe(NamedTuple):
    """The part of a plan that its figures depend on, with every subgraph and `$name` resolved."""

    steps: list[Step]
    outputs: dict[str, Outlet]

    @classmethod
    def of(cls, plan: Plan, also: str = "") -> "Recipe":
        """Keep what leads to Scores, Histories and the output `also`: sinks are left out."""
        outputs = {
            name: _untyped(outlet)
            for name, outlet in plan.outputs.items()
            if name == also or outlet.kind is None or issubclass(outlet.kind, Scores | History)
        }
        needed, steps = {outlet.task for outlet in outputs.values()}, []
        for name, block, feeds in reversed(plan.tasks):
            if name in needed:
                for feed in feeds.values():
                    needed |= {each.task for each in (feed if isinstance(feed, list) else [feed])}
                params = block.model_dump(mode="json", exclude_unset=True)
                untyped = {port: _untyped(feed) for port, feed in feeds.items()}
                steps.append(Step(name, block.type_name, params, untyped))
        return cls(steps[::-1], outputs)

    def plan(self) -> Plan:
        tasks = [Task(s.name, registry.find(s.type)(**s.params), s.feeds) for s in self.steps]
        return Plan(tasks, self.outputs)


def _untyped(feed: Any) -> Any:
    """Without its type, which may be a plug-in's own and unknown to a worker."""
    return list(map(_untyped, feed)) if isinstance(feed, list) else feed._replace(kind=None)


class Trial(NamedTuple):
    """A recipe with its seed, and the recording to feed it if it is a method."""

    recipe: Recipe
    seed: int
    recording: Recording | None


class Quiet(Observer):
    """Leaves a run's warnings in its row."""

    def warning(self, message: str) -> None:
        pass


def attempt(trial: Trial, threads: int | None) -> Row:
    """Run a trial. If it fails, the row says why."""
    with TemporaryDirectory() as scratch:
        run = Run(seed=trial.seed, output=Path(scratch), threads=threads, observer=Quiet())
        try:
            with run:
                figures, seconds = _measure(trial, run)
        except Exception as error:  # one run's failure, even a plug-in's bug, stops no other
            return Row(error=cause(error), warnings=run.warnings)
    return Row(figures=figures, seconds=seconds, warnings=run.warnings)


def cause(error: BaseException) -> str:
    """An error in one line."""
    kind = "" if isinstance(error, FlowError) else f"{type(error).__name__}: "
    return kind + " ".join(str(error).split())


def _measure(trial: Trial, run: Run) -> tuple[dict[str, float], float]:
    """The figures, and the seconds that the graph took without a recording's reading or scoring."""
    inputs = {}
    if trial.recording:
        for name in ("mixture", "references"):
            params = {"path": getattr(trial.recording, name)}
            reader = registry.find("read_audio")(**params)
            inputs[name] = run.call(name, reader, {})["out"]
    plan, start = trial.recipe.plan(), time.perf_counter()
    outputs = dict(execute(plan, run, inputs))
    seconds = time.perf_counter() - start
    if trial.recording:
        signals = {"estimate": outputs["sources"], "reference": inputs["references"]}
        signals["mixture"] = inputs["mixture"]
        outputs = {
            "bss_eval": run.call("bss_eval", registry.find("bss_eval")(), signals)["out"]
        } | outputs
    return figures_of(outputs), seconds


def figures_of(outputs: dict[str, Any]) -> dict[str, float]:
    """As `output.figure`: each Scores' means over its rows, and how each History ended."""
    figures: dict[str, float] = {}
    for name, value in outputs.items():
        if isinstance(value, Scores):
            figures |= {f"{name}.{figure}": mean for figure, mean in value.means.items()}
        elif isinstance(value, History):
            figures[f"{name}.iterations"] = float(len(value.values))
            figures[f"{name}.converged"] = float(value.converged)
    return figures

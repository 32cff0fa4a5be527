"""A graph as plain data, which another process can run and a digest can be taken of."""

import time
from functools import lru_cache
from typing import Any, NamedTuple

from flowbss.authoring import catalogue
from flowbss.authoring.context import Run
from flowbss.experiments.jobs import Measured
from flowbss.experiments.recordings import Recording
from flowbss.values.scores import History, Scores
from flowbss.wiring.cache import Cache, cache
from flowbss.wiring.plan import Feeds, Outlet, Plan, Task, outlets_of
from flowbss.wiring.scheduler import execute

SCORER = "bss_eval"


class Step(NamedTuple):
    """A task of a plan, with its block as a type's name and parameters."""

    name: str
    type: str
    params: dict[str, Any]
    feeds: Feeds


def steps_of(plan: Plan) -> list[Step]:
    return [
        Step(
            name,
            block.type_name,
            block.model_dump(mode="json", exclude_unset=True),
            {port: _untyped(feed) for port, feed in feeds.items()},
        )
        for name, block, feeds in plan.tasks
    ]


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
        for step in reversed(steps_of(plan)):
            if step.name in needed:
                steps.append(step)
                needed |= {outlet.task for outlet in outlets_of(step.feeds)}
        return cls(steps[::-1], outputs)

    def plan(self) -> Plan:
        tasks = [Task(s.name, catalogue.find(s.type)(**s.params), s.feeds) for s in self.steps]
        return Plan(tasks, self.outputs)


def _untyped(feed: Any) -> Any:
    """Without its type, which may be a plug-in's own and unknown to a worker."""
    return list(map(_untyped, feed)) if isinstance(feed, list) else feed._replace(kind=None)


def measure(recipe: Recipe, recording: Recording | None, run: Run) -> Measured:
    """Run a recipe, and score it on `recording` if it is a method. Only the recipe is timed."""
    inputs = {}
    if recording:
        for name, files in (("mixture", recording.mixture), ("references", recording.references)):
            reader = catalogue.find("read_audio").model_validate({"path": list(files)})
            inputs[name] = run.call(name, reader, {})["out"]
    plan, start = recipe.plan(), time.perf_counter()
    outputs = dict(execute(plan, run, inputs, cache=_cache_for(repr(recording), run.seed)))
    seconds = time.perf_counter() - start + sum(run.seconds[name] for name in run.reused)
    if recording:
        ports = {"estimate": outputs["sources"], "reference": inputs["references"]}
        scored = run.call(SCORER, catalogue.find(SCORER)(), {**ports, "mixture": inputs["mixture"]})
        outputs = {SCORER: scored["out"], **outputs}
    return figures_of(outputs), seconds


@lru_cache(maxsize=1)
def _cache_for(recording: str, seed: int) -> Cache:
    """Runs share nothing across recordings and seeds, and come in their order: one is enough."""
    return Cache(cache.limit)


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

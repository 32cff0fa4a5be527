"""A graph as plain data, which another process can run and a digest can be taken of."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from flowbss.authoring import catalogue
from flowbss.authoring.block import Block
from flowbss.authoring.run import Run
from flowbss.experiments.jobs import Measured
from flowbss.experiments.recordings import Recording
from flowbss.experiments.scoring import at_microphone, by_name, score, with_figures
from flowbss.values.scores import History, Scores
from flowbss.wiring.cache import Cache, cache
from flowbss.wiring.plan import Feeds, Outlet, Plan, Task
from flowbss.wiring.scheduler import execute


class Step(NamedTuple):
    """A task of a plan, with its block as a type's name and parameters."""

    name: str
    type: str
    params: dict[str, Any]
    feeds: Feeds

    @classmethod
    def of(cls, name: str, block: Block, feeds: Feeds) -> "Step":
        params = block.model_dump(mode="json", exclude_unset=True)
        return cls(name, block.type_name, params, {port: _untyped(f) for port, f in feeds.items()})

    def block(self) -> Block:
        return catalogue.find(self.type)(**self.params)


def steps_of(plan: Plan, figures: Sequence[str] = ()) -> list[Step]:
    """The tasks of `plan`, with the blocks set to give those `figures`."""
    return [Step.of(name, with_figures(block, figures), feeds) for name, block, feeds in plan.tasks]


class Recipe(NamedTuple):
    """The part of a plan that its figures depend on, with every subgraph and `$name` resolved.

    A method also has the `metrics` that score it on a recording.
    """

    steps: list[Step]
    outputs: dict[str, Outlet]
    metrics: list[Step]

    @classmethod
    def of(
        cls, plan: Plan, figures: Sequence[str] = (), metrics: Sequence[Block] | None = None
    ) -> "Recipe":
        """Keep what leads to Scores, Histories and what `metrics` score: sinks are left out."""
        scored = "" if metrics is None else "sources"
        outputs = {
            name: _untyped(outlet)
            for name, outlet in plan.outputs.items()
            if name == scored or outlet.kind is None or issubclass(outlet.kind, Scores | History)
        }
        named = {} if metrics is None else by_name(metrics, taken=outputs)
        scorers = [Step.of(name, with_figures(block, figures), {}) for name, block in named.items()]
        return cls(steps_of(plan.leading_to(outputs), figures), outputs, scorers)

    def plan(self) -> Plan:
        return Plan(
            [Task(step.name, step.block(), step.feeds) for step in self.steps], self.outputs
        )


def _untyped(feed: Any) -> Any:
    """Without its type, which may be a plug-in's own and unknown to a worker."""
    return list(map(_untyped, feed)) if isinstance(feed, list) else feed._replace(kind=None)


def measure(recipe: Recipe, recording: Recording | None, run: Run) -> Measured:
    """Run a recipe, and score it on `recording` if it is a method. Only the recipe is timed."""
    inputs = {}
    if recording:
        mixture, references = recording.read(run)
        inputs = {"mixture": mixture, "references": at_microphone(references, 0)}
    plan = recipe.plan()
    outputs = dict(execute(plan, run, inputs, cache=_cache_for(repr(recording), run.seed)))
    seconds = sum(run.seconds.get(task.name, 0) for task in plan.tasks)  # reused ones too
    if recording:
        metrics = {step.name: step.block() for step in recipe.metrics}
        outputs = score(metrics, outputs["sources"], references, mixture, run) | outputs
    return figures_of(outputs), seconds


@lru_cache(maxsize=1)
def _cache_for(recording: str, seed: int) -> Cache:
    """Only runs with one recording and seed can share work, and they follow each other."""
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

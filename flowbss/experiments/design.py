"""From a graph and a grid to the list of runs, with every fault found before any of them starts."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from flowbss.blocks.metrics.bss_eval import BssEval
from flowbss.errors import Fault, FlowError, FlowWarning, GraphError, Place, listing
from flowbss.experiments.axes import METHOD, RECORDING, SEED, Case
from flowbss.experiments.digests import digest
from flowbss.experiments.grid import Grid
from flowbss.experiments.jobs import Job
from flowbss.experiments.labels import label_text
from flowbss.experiments.recipe import Recipe, measure
from flowbss.experiments.recordings import Recording
from flowbss.experiments.source_code import Code
from flowbss.recording.methods import check_method
from flowbss.values.scores import Quantity
from flowbss.wiring import swapping
from flowbss.wiring.definition import Definition
from flowbss.wiring.graph import Graph
from flowbss.wiring.plan import Plan
from flowbss.wiring.validation import validate


class Design:
    """A graph with its `sweep:` section and the `options` that change it, all checked."""

    def __init__(self, graph: Graph, options: Mapping[str, Any] | None = None) -> None:
        self.graph, self.grid = graph, Grid()
        self.grid.read(graph.definition.sweep, Place(graph.definition.source))
        self.grid.read(options or {}, Place())
        self.cases: list[tuple[Case, Definition, Plan]] = []
        self._dropped: set[str] = set()
        self._methods: dict[str, Definition] = {}
        faulty: dict[Fault, list[Case]] = {}
        for case in self.grid.cases():
            faults: list[Fault] = []
            try:
                changed = self._changed(case, faults)
                self.cases.append((case, changed, validate(changed)))
            except GraphError as error:
                faults += error.faults
            for fault in faults:
                faulty.setdefault(fault, []).append(case)
        if faults := [*self.grid.check(), *map(self._naming_types, faulty, faulty.values())]:
            raise GraphError(faults)

    def _naming_types(self, fault: Fault, cases: Sequence[Case]) -> Fault:
        """Say which of the swapped types have a fault, where the others do not."""
        for column, every in self.grid.values().items():
            some = dict.fromkeys(label_text(case.labels[column]) for case in cases)
            if column.endswith(".type") and len(some) < len(every):
                block = column.removesuffix(".type")
                fault = Fault(fault.place, f"with `{block}` as {listing(some)}, {fault.message}")
        return fault

    def _changed(self, case: Case, faults: list[Fault]) -> Definition:
        """The graph after the case's method, then its swaps, then its other changes."""
        graph = self.graph.definition.copy()
        ordered = sorted(case.changes, key=lambda c: (c.key != METHOD, not c.key.endswith(".type")))
        for key, value, place in ordered:
            as_it_is = isinstance(value, str | Graph) or swapping.is_block(value)
            name = value if as_it_is else str(value)  # text keeps its folder
            try:
                if key == METHOD:
                    graph = self._method(name)
                elif key.endswith(".type"):
                    block = key.removesuffix(".type")
                    if dropped := swapping.swap(graph, block, name, place):
                        self._dropped.add(swapping.dropped_notice(block, name, dropped))
                else:
                    swapping.assign(graph, key, value, place)
            except FlowError as error:
                where = f"in `{case.labels[METHOD]}`, " if METHOD in case.labels else ""
                faults.append(Fault(place, f"{where}{error}"))
                if key == METHOD:
                    break
        return graph

    def _method(self, name: str | Graph) -> Definition:
        if isinstance(name, Graph):
            return name.definition.copy()
        if name not in self._methods:
            self._methods[name] = Graph.load(name).definition
        return self._methods[name].copy()

    def jobs(self, recordings: Sequence[Recording]) -> list[Job]:
        """Every run with its labels, in the order of the table."""
        if not recordings and RECORDING in self.grid.by:
            raise FlowError(f"`by` names `{RECORDING}`, but the sweep was given no recordings")
        if not recordings and self.grid.metrics:
            raise FlowError(
                "metrics score a method on recordings, but the sweep was given none: in any other "
                "graph, add the block and name it under `outputs:`"
            )
        mistakes = (str(warning) for _, _, plan in self.cases for warning in plan.warnings)
        for message in sorted({*self._dropped, *mistakes}):
            warnings.warn(message, FlowWarning, stacklevel=2)
        counts = [recording.sources() for recording in recordings]
        jobs = []
        for case, graph, plan in self.cases:
            _check_fits(graph, plan, bool(recordings))
            if not recordings:
                jobs += self._seeded(case.labels, Recipe.of(plan, self.grid.figures), None)
            recipes = {count: self._asked_for(count, case, graph) for count in set(counts)}
            for recording, count in zip(recordings, counts, strict=True):
                labels = {**case.labels, RECORDING: recording.name}
                jobs += self._seeded(labels, recipes[count], recording)
        return jobs

    def quantities(self) -> dict[str, Quantity]:
        """What the blocks say of their figures, by name."""
        blocks = [task.block for _, _, plan in self.cases for task in plan.tasks]
        blocks = [BssEval(), *blocks, *self.grid.metrics]
        return {quantity.figure: quantity for block in blocks for quantity in block.quantities}

    def _asked_for(self, sources: int | None, case: Case, graph: Definition) -> Recipe:
        """The method, asked for that many sources unless the sweep sets their number itself."""
        graph = graph.copy()
        if sources and "sources" in graph.params and all(c.key != "sources" for c in case.changes):
            graph.set("sources", sources, Place("the number of references"))
        return Recipe.of(validate(graph), self.grid.figures, self.grid.metrics)

    def _seeded(
        self, labels: dict[str, Any], recipe: Recipe, recording: Recording | None
    ) -> list[Job]:
        code = Code.of(step.type for step in (*recipe.steps, *recipe.metrics))
        work = partial(measure, recipe, recording)
        shared = digest(code.digest, recipe, recording)
        return [
            Job({**labels, SEED: seed}, digest(shared, seed), work, code, seed)
            for seed in self.grid.seeds
        ]


def checked_plan(graph: Graph) -> Plan:
    """`graph.plan()`, whose error also lists the faults of every case of the graph's sweep."""
    faults = []
    try:
        if graph.definition.sweep:
            Design(graph)
    except GraphError as error:
        faults += error.faults
    try:
        plan = graph.plan()
    except GraphError as error:
        faults += error.faults
    if faults:
        raise GraphError(faults)
    return plan


def _check_fits(graph: Definition, plan: Plan, has_recordings: bool) -> None:
    if has_recordings:
        check_method(graph, "takes no recordings", also={"references": "Signal"})
    if graph.inputs and not has_recordings:
        raise FlowError(
            f"the graph needs the input {listing(graph.inputs)}: after a method, name the folders "
            "to score it on, each with a mixture (mix.wav) and its references (refs.wav)"
        )
    if not has_recordings and not Recipe.of(plan).outputs:
        raise FlowError(
            "the graph gives nothing to tabulate: name a block such as `bss_eval` under `outputs:`"
        )

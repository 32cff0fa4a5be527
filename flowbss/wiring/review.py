"""Finds what is likely a mistake in a valid graph, from what its blocks declare.

These are warnings and not faults. The graph can run, and an experiment may leave a step out to
show what it is for.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import and_

from flowbss.authoring.traits import FINISHED, Traits
from flowbss.errors import Fault, Place
from flowbss.values.multichannel import Multichannel
from flowbss.values.signals import Signal
from flowbss.wiring.conditions import ALWAYS, NEVER, Choice, Condition
from flowbss.wiring.definition import Definition, Node
from flowbss.wiring.plan import Outlet, Plan, Task, outlets_of

ADVICE = {
    "aligned": "in another order in each bin, so they stay mixed: "
    "put `align_permutations` after `{}`",
    "at_microphone": "at an arbitrary scale in each bin, so they sound filtered: "
    "put `project_back` after `{}` and any aligner",
}

Lacks = frozenset[tuple[str, str]]  # a trait that a wire lacks, and the block that left it so


def review(graph: Definition, plan: Plan, nodes: Mapping[str, Node]) -> list[Fault]:
    """The warnings of a graph's plan. `nodes` has each task as it was written."""
    return [*missing_steps(graph, plan, nodes), *dropped_branches(plan, nodes)]


def missing_steps(graph: Definition, plan: Plan, nodes: Mapping[str, Node]) -> Iterator[Fault]:
    """Each trait that a separator left open, at the first block or output that needs it."""
    lacks: dict[Outlet, Lacks] = {}
    found: dict[tuple[str, str], Fault] = {}

    def lacked_by(outlets: Iterable[Outlet]) -> Lacks:
        return frozenset(lack for outlet in outlets for lack in lacks.get(outlet, ()))

    def check(outlets: Iterable[Outlet], needs: Traits, reader: str, place: Place) -> None:
        for trait, cause in sorted(lacked_by(outlets)):
            if getattr(needs, trait):
                message = f"{reader} gets the sources of `{cause}` {ADVICE[trait].format(cause)}"
                found.setdefault((trait, cause), Fault(place, message))

    for name, block, feeds in plan.tasks:
        if any(block.needs):
            check(outlets_of(feeds), block.needs, f"`{name}`", nodes[name].place("in"))
        first = next(iter(block.ports().inputs), "")
        given = lacked_by(outlets_of({first: feeds.get(first, [])}))
        for outlet in (plan.outlets[name] or {}).values():
            carries_sources = outlet.kind is None or issubclass(outlet.kind, Multichannel)
            if carries_sources and (gives := block.traits_of(outlet.kind)) is not None:
                kept = {lack for lack in given if getattr(gives, lack[0]) is None}
                own = {(trait, name) for trait in ADVICE if getattr(gives, trait) is False}
                lacks[outlet] = frozenset(kept | own)
    for name, outlet in plan.outputs.items():
        if outlet.kind is Signal:
            check([outlet], FINISHED, f"the output `{name}`", graph.place("outputs", name))
    return iter(found.values())


def dropped_branches(plan: Plan, nodes: Mapping[str, Node]) -> Iterator[Fault]:
    """Each input of a `merge` that has a value only when an earlier one has too."""
    filled: dict[Outlet, Condition] = {}
    for task in plan.tasks:
        name, ports, needed = task.name, task.block.ports().inputs, []
        for port, feed in task.feeds.items():
            earlier = NEVER
            for n, outlet in enumerate(outlets_of({port: feed})):
                own = filled.get(outlet, ALWAYS)
                if n and task.block.branching == "merges" and own.implies(earlier):
                    yield _dropped(name, nodes[name], n)
                earlier = (earlier | own).bounded(f"{name} {port} {n}") if n else own
            if ports[port].required:
                needed.append(earlier)
        runs = reduce(and_, needed).bounded(f"{name} runs") if needed else ALWAYS
        for outlet in (plan.outlets[name] or {}).values():
            choice = _choice_that_fills(task, outlet.port)
            filled[outlet] = runs & Condition.of(choice) if choice else runs


def _choice_that_fills(task: Task, port: str) -> Choice | None:
    outputs = task.block.ports().outputs
    if task.block.branching == "routes":
        return Choice(task.name, list(outputs).index(port), len(outputs))
    return None if outputs[port].required else Choice(f"{task.name} fills {port}")


def _dropped(name: str, node: Node, position: int) -> Fault:
    wires = list(node.all_wires())
    others = " or ".join(f"`{wire}`" for wire in wires[:position])
    return Fault(
        node.place("in"),
        f"`{name}` always drops `{wires[position]}`, as it gives the first branch that ran, and "
        f"{others} runs too: use `sum` to add them, or `stack` to keep their channels",
    )

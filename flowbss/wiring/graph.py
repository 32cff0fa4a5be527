"""The Graph that Python programs load, build, change, save and run."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowbss.authoring import catalogue
from flowbss.authoring.block import Block, checked_inputs
from flowbss.authoring.observer import Observer
from flowbss.authoring.run import Run
from flowbss.errors import FlowError, FlowWarning, GraphError, Place
from flowbss.io.staging import Staging
from flowbss.values.devices import Device
from flowbss.values.display import view_of
from flowbss.wiring import choices, editing, graph_file, swapping
from flowbss.wiring.cache import cache
from flowbss.wiring.definition import Definition, Node, check_name, escaped, plain
from flowbss.wiring.plan import Plan
from flowbss.wiring.scheduler import Result, execute
from flowbss.wiring.stream import Stream
from flowbss.wiring.validation import Planner, examine, input_ports, network, validate

if TYPE_CHECKING:
    import networkx as nx


class Wire(str):
    """Names a block's first output. `wire.port("images")` names another."""

    def port(self, name: str) -> "Wire":
        return Wire(f"{self}.{name}")


class Graph:
    """Blocks and the wires between them.

    `add`, `add_input` and `add_output` build the graph in place, and check each step at once.
    `set`, `unset`, `swap`, `insert`, `remove`, `rewire`, `with_output` and `embed` return changed
    copies, which `validate` checks.
    """

    def __init__(self, description: str = "", params: Mapping[str, Any] | None = None) -> None:
        for name in params or ():
            check_name(name, parameter=True)
        self.definition = Definition(description, plain(dict(params or {})))
        self._planner: Planner | None = None

    @classmethod
    def load(cls, reference: str | os.PathLike[str]) -> "Graph":
        """Read a graph file, or the shipped graph of that name."""
        return cls._of(graph_file.load(reference))

    @classmethod
    def from_yaml(cls, text: str, source: str | os.PathLike[str] = "<text>") -> "Graph":
        """Read the text of a graph file. Its paths are relative to the file `source`, if given."""
        return cls._of(graph_file.loads(text, os.fspath(source), Path(source).absolute().parent))

    @classmethod
    def _of(cls, definition: Definition) -> "Graph":
        if definition.faults:
            validate(definition)  # raises them, together with all the others
        graph = cls()
        graph.definition = definition
        return graph

    def to_yaml(self) -> str:
        """The text of a graph file that loads as an equal graph, with any comments it came with."""
        return graph_file.rewritten(self.definition)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the graph file. Paths in it stay as written, so keep it beside what it reads."""
        with closing(Staging(Path(), force=True)) as staging:
            staging.stage(Path(path)).write_text(self.to_yaml(), encoding="utf-8")
            staging.commit(recorded=False)

    def to_networkx(self) -> "nx.MultiDiGraph[str]":
        """The blocks as nodes, with an edge for each wire."""
        return network(self.definition)

    def add(
        self, name: str, block: "Block | Graph", /, *wires: str, **named: str | Sequence[str]
    ) -> Wire:
        """Add a block or a subgraph, fed by `wires` in the order of its ports, or by port."""
        check_name(name, self.definition.nodes, self.definition.inputs)
        if isinstance(block, Graph):
            ports, kind, graph, params = input_ports(block.definition), None, block.definition, {}
        elif isinstance(block, Block) and catalogue.find(block.type_name) is type(block):
            ports, kind, graph = block.ports(), block.type_name, None
            params = escaped(block.model_dump(mode="json", exclude_unset=True))
        elif isinstance(block, Block):
            raise FlowError(f"another block is called `{block.type_name}`: rename yours")
        else:
            raise FlowError(f"`{name}` must be a block, such as Stft(), or a Graph, not {block!r}")
        by_port = ports.bind(wires, named) if named else None
        written = plain(by_port or (wires[0] if wires and not isinstance(wires[0], str) else wires))
        for item in written.values() if by_port else [written]:
            if not isinstance(item, str) and not (
                isinstance(item, list) and all(isinstance(wire, str) for wire in item)
            ):
                raise FlowError(f"`{name}` must be fed by what `add` returned, not by {item!r}")
        node = Node(kind, graph and graph.copy(), params, written)
        self._checked(lambda planner: planner.add(name, node))
        self.definition.nodes[name] = node
        return Wire(name)

    def add_input(self, name: str, kind: type) -> Wire:
        """Declare a value that the graph takes, such as `add_input("mixture", Signal)`."""
        check_name(name, self.definition.nodes, self.definition.inputs)
        self._checked(lambda planner: planner.add_input(name, kind.__name__))
        self.definition.inputs[name] = kind.__name__
        return Wire(name)

    def add_output(self, name: str, wire: str) -> None:
        """Declare a value that the graph gives."""
        check_name(name, self.definition.outputs)
        self._checked(lambda planner: planner.plan.outlet(wire))
        self.definition.outputs[name] = wire

    def _checked(self, step: Callable[[Planner], object]) -> None:
        """Try one step of building. The planner is kept, so a step costs the same in any graph."""
        planner, self._planner = self._planner, None
        if planner is None:
            planner = Planner(self.definition)
            planner.add_all()
            planner.faults.clear()  # older faults are for `validate` to report
        step(planner)
        if planner.faults:
            raise GraphError(planner.faults)
        self._planner = planner

    def set(self, key: str, value: Any, *, source: str = "") -> "Graph":
        """A copy with the graph's parameter `key` changed, or a block's: `ica.iterations`.

        `source` is what messages call the place where the value came from.
        """
        return self._changed(editing.set_parameter, key, value, Place(source))

    def unset(self, key: str) -> "Graph":
        """A copy in which a block's parameter, such as `ica.iterations`, has its default."""
        return self._changed(editing.unset, key)

    def swap(self, name: str, new: swapping.Replacement, *, source: str = "") -> "Graph":
        """A copy in which block `name` is a `new`: a type's name, a block's class, or a block.

        It warns of the parameters that it drops.
        """
        changed = self.definition.copy()
        if dropped := swapping.swap(changed, name, new, Place(source)):
            warnings.warn(swapping.dropped_notice(name, new, dropped), FlowWarning, stacklevel=2)
        return self._of(changed)

    def insert(
        self, name: str, kind: str, /, on: str, before: str | None = None, **params: Any
    ) -> "Graph":
        """A copy with a new block of that type or graph `on` a wire.

        All that read the wire now read the new block, or only the block `before` does. A sink or
        a metric only listens, and changes no other wire.
        """
        return self._changed(editing.insert, name, kind, on, before, params)

    def remove(self, name: str) -> "Graph":
        """A copy without that block. Those that read its first output get its first input."""
        return self._changed(editing.remove, name)

    def rewire(self, name: str, /, *wires: str, **named: str | Sequence[str] | None) -> "Graph":
        """A copy in which some inputs of a block, given as to `add`, read other wires or None."""
        return self._changed(editing.rewire, name, wires, named)

    def with_output(self, name: str, wire: str | None) -> "Graph":
        """A copy whose output `name` gives `wire`, or with None a copy without that output."""
        return self._changed(editing.set_output, name, wire)

    def embed(self, name: str) -> "Graph":
        """A copy in which the subgraph `name` is written out, so that its wiring can be changed."""
        return self._changed(editing.embed, name)

    def _changed(self, edit: Callable[..., None], *arguments: Any) -> "Graph":
        edit(changed := self.definition.copy(), *arguments)
        return self._of(changed)

    def replacements(self, name: str) -> list[str]:
        """The types that `swap` can put in the place of block `name`, as its wires fit them."""
        return choices.replacements(self.definition, examine(self.definition)[0], name)

    def validate(self) -> Plan:
        """As `plan`, and it warns of each likely mistake."""
        plan = self.plan()
        for warning in plan.warnings:
            warnings.warn(str(warning), FlowWarning, stacklevel=2)
        return plan

    def plan(self) -> Plan:
        """The checked plan for a run. Raises a GraphError that lists every fault."""
        return validate(self.definition)

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        seed: int = 0,
        keep: Iterable[str] = (),
        output: str | Path = ".",
        threads: int | None = None,
        device: Device = "cpu",
        observer: Observer | None = None,
        force: bool = False,
        reuse: bool = True,
    ) -> Result:
        """Validate and run. `keep` adds wires to the result; files go to the folder `output`.

        `force` replaces files there that flowbss did not write, or that were edited since.
        With `reuse`, blocks that an earlier run left unchanged give what they gave then.
        """
        with Run(
            seed=seed, output=output, threads=threads, device=device, observer=observer, force=force
        ) as run:
            outputs = dict(self.run_within(run, inputs or {}, keep, reuse))
        return Result(outputs, run)

    def probe(self, wire: str, inputs: Mapping[str, Any] | None = None, **options: Any) -> Any:
        """The value on any wire, such as `room.images` or `separate.stft`, or None if it is empty.

        Only the blocks that lead to it run. The `options` are `seed`, `device` and the like.
        """
        plan = self.validate()
        with Run(**options) as run:
            part = plan.leading_to({wire: plan.probed(wire)})
            return execute(part, run, self._bound(inputs or {}), cache=cache)[wire]

    def run_within(
        self, run: Run, inputs: Mapping[str, Any], keep: Iterable[str] = (), reuse: bool = False
    ) -> Result:
        """Run as one part of a larger `run`, whose files all appear together."""
        plan, bound = self.plan(), self._bound(inputs)
        for warning in plan.warnings:
            run.warn(str(warning))
        if os.path.isfile(self.definition.source):
            run.staging.protect(Path(self.definition.source))
        kept = [keep] if isinstance(keep, str) else keep
        return execute(plan, run, bound, kept, cache if reuse else None)

    def _bound(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(inputs, Mapping):
            raise FlowError('a graph\'s inputs go by name, as in run({"mixture": signal})')
        return checked_inputs(self.name, input_ports(self.definition), (), inputs)

    def stream(self, rate: float) -> Stream:
        """Start on live audio at `rate`. Raises, naming them, if some blocks cannot stream."""
        return Stream(self.plan(), rate)

    def __call__(self, *inputs: Any, seed: int = 0, **named: Any) -> Any:
        """Run the graph as a block, and return its first output."""
        bound = checked_inputs(self.name, input_ports(self.definition), inputs, named)
        return next(iter(self.run(bound, seed=seed, reuse=False).values()), None)

    @property
    def name(self) -> str:
        """The name of the file that the graph came from, without its suffix."""
        return self.definition.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self.definition == other.definition

    def _repr_svg_(self) -> str | None:
        """A notebook shows the picture, or the text if the graph has faults."""
        try:
            return view_of(self, "graph_svg")
        except GraphError:
            return None

    def __repr__(self) -> str:
        return f"Graph({', '.join(self.definition.nodes)})"

"""Running one graph on several stretches of a recording, so that the results belong together.

The first pass notes what its blocks decided and learned, and the later ones start from that.
Neither knows any particular block, so this serves every method.
"""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from flowbss.block import Block
from flowbss.context import Observer, Run
from flowbss.demixer_files import LinearDemixer
from flowbss.driver.linear_stages import Stage, fitted, last_linear
from flowbss.errors import FlowError
from flowbss.graph import Graph
from flowbss.numerics.stft import Framing
from flowbss.separation import run_method
from flowbss.separator import Separator
from flowbss.systems import Chain
from flowbss.values import Signal, Spectrogram


class FirstPass(Run):
    """Runs a method on `mixture` as a part of `run`, and keeps its `sources`."""

    def __init__(self, graph: Graph, mixture: Signal, run: Run) -> None:
        super().__init__(seed=run.seed, device=run.device, observer=run.observer)
        self.staging, self.seconds, self.warnings = run.staging, run.seconds, run.warnings
        self.graph, self.mixture = graph, mixture
        self.routes: dict[str, dict[str, str | None]] = {}  # of a block: output port to input port
        self.starts: dict[str, tuple[Framing, Chain]] = {}  # what the first separator learned
        self._stages: list[Stage] = []
        self.sources = run_method(graph, mixture, self)

    def call(self, name: str, block: Block, inputs: Mapping[str, Any]) -> dict[str, Any]:
        outputs = super().call(name, block, inputs)
        ports = {id(value): port for port, value in inputs.items()}
        given = [value for value in outputs.values() if value is not None]
        if 0 < len(given) < len(outputs) and all(id(value) in ports for value in given):
            self.routes[name] = {port: ports.get(id(value)) for port, value in outputs.items()}
        if isinstance(block, Separator) and not self.starts:
            self.starts[name] = (given[0].framing, given[0].record)
        self._stages += [Stage.of(v) for v in given if isinstance(v, Signal) and v.record.steps]
        return outputs

    def require_same_timing(self, purpose: str) -> None:
        """Raise unless each sample of the sources stands for the mixture's of that number."""
        if (self.sources.length, self.sources.rate) != (self.mixture.length, self.mixture.rate):
            raise FlowError(
                f"`{self.graph.name}` changes the length or the rate, so it cannot {purpose}: "
                "leave that step out, and convert the file beforehand"
            )

    @property
    def is_one_matrix(self) -> bool:
        """Whether the whole method came to one matrix, the same at every frequency."""
        stage = Stage.of(self.sources)
        return stage.record.instantaneous and stage.replayed(self.mixture) is not None

    @cached_property
    def demixer(self) -> LinearDemixer:
        """The last linear stage that gave the sources, or else the linear system nearest them."""
        self.require_same_timing("give a demixer")
        sources = self.sources
        if (system := last_linear(self._stages, self.mixture, sources)) is None:
            system, error = fitted(self.mixture, sources)
            with self.step("demixer") as context:
                context.warn(
                    f"no linear stage of `{self.graph.name}` gives its sources, so this is the "
                    f"linear system nearest to them; it differs by {error:.0%} of their power"
                )
        return LinearDemixer(system, sources.rate, sources.microphones, gives_tracks(self.graph))


class LaterPass(Run):
    """Takes the branches that `first` took, starts from what it learned, and writes no file."""

    def __init__(self, first: FirstPass) -> None:
        super().__init__(seed=first.seed, device=first.device, observer=_Once(first))
        self.staging, self._first = first.staging, first

    def call(self, name: str, block: Block, inputs: Mapping[str, Any]) -> dict[str, Any]:
        if route := self._first.routes.get(name):
            return {port: source and inputs[source] for port, source in route.items()}
        if block.output_paths() and not block.ports().outputs:
            return {}
        if start := self._first.starts.get(name):
            with self.hardware_of(block):
                inputs = {port: _started(value, *start) for port, value in inputs.items()}
        return super().call(name, block, inputs)


class _Once(Observer):
    """Passes on to `run` the warnings that it has not had, with these figures or with others."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def warning(self, message: str) -> None:
        if _wording(message) not in map(_wording, self._run.warnings):
            self._run.warnings.append(message)
            self._run.observer.warning(message)


def _wording(message: str) -> str:
    return re.sub(r"\d[\d.e+-]*", "", message)


def _started(value: Any, framing: Framing, learned: Chain) -> Any:
    """A separator's input turned into what `learned` gives, where that loses no channel."""
    if not isinstance(value, Spectrogram) or value.framing != framing:
        return value
    weights, mixing = learned.response(framing.size), value.mixing
    if weights.shape[-2:] != mixing.shape[:0:-1]:
        return value
    return value.transform(weights @ mixing)


def gives_tracks(graph: Graph) -> bool:
    """Whether a method says that it gives each microphone back, by an output called `tracks`."""
    return "tracks" in graph.definition.outputs

"""Running one graph on several stretches of a recording, so that the results belong together.

Blocks carry what they learned or decided from pass to pass themselves, by `Context.remember`.
"""

import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context, RecordingPart
from flowbss.authoring.observer import Observer
from flowbss.authoring.run import Run
from flowbss.errors import FlowError
from flowbss.io.demixer_files import LinearDemixer
from flowbss.recording.linear_stages import Stage, fitted, last_linear, missed
from flowbss.recording.methods import gives_tracks, run_method
from flowbss.values.piecewise import Shape
from flowbss.values.segments import Stretch
from flowbss.values.signals import Signal
from flowbss.values.systems import Chain
from flowbss.views.times import moment
from flowbss.wiring.graph import Graph

MUCH_NEARER = 4  # times less error. A fit is always a little nearer than a stage to its post-filter
NEGLIGIBLE = 1e-3  # of the sources' power


class FirstPass(Run):
    """Runs a method on `mixture` as a part of `run`, and keeps its `outputs`.

    The mixture may be `stretches` of a long recording, of which blocks recall what they `surveyed`.
    """

    def __init__(
        self,
        graph: Graph,
        mixture: Signal,
        run: Run,
        stretches: Sequence[Stretch] = (),
        surveyed: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(seed=run.seed, device=run.device, observer=run.observer)
        self.staging, self.probed, self.pictures = run.staging, run.probed, run.pictures
        self.seconds, self.warnings, self.notes = run.seconds, run.warnings, run.notes
        self.part = RecordingPart(stretches, surveyed or {}, dict(surveyed or {}))
        self.graph, self.mixture = graph, mixture
        if self.probed and stretches:
            self.notes.append(_probed_excerpts(stretches))
        self._linear_stages: list[Stage] = []
        self.outputs = dict(run_method(graph, mixture, self))
        self.sources: Signal = self.outputs["sources"]

    def call(self, name: str, block: Block, inputs: Mapping[str, Any]) -> dict[str, Any]:
        outputs = super().call(name, block, inputs)
        signals = (value for value in outputs.values() if isinstance(value, Signal))
        self._linear_stages += [
            Stage(name, Shape.of(s), s.record) for s in signals if self._is_linear(s)
        ]
        return outputs

    def _is_linear(self, signal: Signal) -> bool:
        """Whether its record leads to it from the mixture itself."""
        return bool(signal.record.steps) and signal.record.origin is self.mixture.record.origin

    def has_same_timing(self, signal: Signal) -> bool:
        """Whether each of its samples stands for the mixture's of that number."""
        return (signal.length, signal.rate) == (self.mixture.length, self.mixture.rate)

    def require_same_timing(self, purpose: str) -> None:
        if not self.has_same_timing(self.sources):
            raise FlowError(
                f"`{self.graph.name}` changes the length or the rate, so it cannot {purpose}: "
                "leave that step out, and convert the file beforehand"
            )

    @property
    def is_one_matrix(self) -> bool:
        """Whether the whole method came to one matrix, the same at every frequency."""
        return self._is_linear(self.sources) and self.sources.record.instantaneous

    @cached_property
    def demixer(self) -> LinearDemixer:
        """The last linear stage that gave the sources, or else the linear system nearest them."""
        self.require_same_timing("give a demixer")
        sources = self.sources
        with self.step("demixer") as context:
            system = self._linear_system(context)
        microphones = sources.channels_per_source if sources.projected else 0
        cleans = bool(sources.names) and sources.names == self.mixture.names
        return LinearDemixer(
            system, sources.rate, microphones, gives_tracks(self.graph), (), cleans
        )

    def _linear_system(self, context: Context) -> Chain:
        """A stage may be only one branch, or be filtered later, so the sources must bear it out."""
        if self._is_linear(self.sources):
            return self.sources.record.without_offsets
        stage = last_linear(self._linear_stages, self.mixture, self.sources)
        system, error = fitted(self.mixture, self.sources)
        off = missed(stage.record, self.mixture, self.sources) if stage else math.inf
        if stage and off <= max(MUCH_NEARER * error, NEGLIGIBLE):
            context.note(
                f"The demixer is the linear stage that ends at `{stage.block}`. It differs from "
                f"the sources by {off:.0%} of their power."
            )
            return stage.record
        context.warn(
            f"no linear stage of `{self.graph.name}` gives its sources, so this is the "
            f"linear system nearest to them; it differs by {error:.0%} of their power"
        )
        return system


class LaterPass(Run):
    """A run in which blocks recall the earlier ones. It writes no file."""

    def __init__(self, first: Run, stretches: Sequence[Stretch] = ()) -> None:
        super().__init__(seed=first.seed, device=first.device, observer=_NewWarnings(first))
        self.staging, self.pictures = first.staging, first.pictures
        self.part = RecordingPart(stretches, first.part.remembered, first.part.remembered)

    def call(self, name: str, block: Block, inputs: Mapping[str, Any]) -> dict[str, Any]:
        if (block.output_paths() or name in self.pictures) and not block.ports().outputs:
            return {}
        return super().call(name, block, inputs)


class _NewWarnings(Observer):
    """Passes on to `run` the warnings that it has not had, with these figures or with others."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def warning(self, message: str) -> None:
        if _wording(message) not in map(_wording, self._run.warnings):
            self._run.warnings.append(message)
            self._run.observer.warning(message)


def _probed_excerpts(stretches: Sequence[Stretch]) -> str:
    starts = ", ".join(moment(stretch.start, stretches[-1].stop) for stretch in stretches)
    return (
        f"The probes hold the excerpts that the method learned from, which start at {starts}. "
        "To probe another stretch, give --start and --duration."
    )


def _wording(message: str) -> str:
    return re.sub(r"\d[\d.e+-]*", "", message)

"""The report of one run."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from flowbss.authoring.observer import Observer
from flowbss.authoring.ports import ONLY_OUTPUT
from flowbss.authoring.run import Run
from flowbss.values.activity import Activity
from flowbss.values.devices import to_host
from flowbss.values.piecewise import Held, Piecewise
from flowbss.values.scores import History, Scores
from flowbss.values.signals import Signal
from flowbss.views.drawing import diagram_of, to_svg
from flowbss.views.report import media
from flowbss.views.report.page import FILE_NAME, write_page
from flowbss.views.report.resolved import resolved_yaml
from flowbss.views.report.sounds import Sound, Track
from flowbss.views.report.timeline import Timeline
from flowbss.wiring.graph import Graph
from flowbss.wiring.plan import Key, Outlet, Plan, outlets_of

if TYPE_CHECKING:
    from flowbss.views.previews import Preview

MOST_SOUNDS = 8  # signals on one page, each of which adds megabytes
PICTURES = {".png": "image/png", ".svg": "image/svg+xml"}


class Panel(NamedTuple):
    title: str
    sound: Sound
    tracks: list[Track]


class Curve(NamedTuple):
    """A history, drawn on a logarithmic scale if it spans over a factor of ten."""

    history: History
    trace: media.Trace
    logarithmic: bool

    @classmethod
    def of(cls, history: History) -> "Curve":
        low, high = float(history.values.min()), float(history.values.max())
        if 0 < 10 * low < high and not history.is_level:
            line = media.trace(np.log(history.values))[0]
            return cls(history, media.Trace(line, high, low), logarithmic=True)
        return cls(history, media.trace(history.values), logarithmic=False)


class Probe(NamedTuple):
    """A wire's value: a `panel` of players if it has a sound, or else its preview."""

    wire: str
    preview: "Preview"
    panel: Panel | None

    @classmethod
    def of(cls, wire: str, preview: "Preview") -> "Probe":
        if preview.signal is None:
            return cls(wire, preview, None)
        sound = Sound.of(preview.signal)
        return cls(wire, preview, Panel(wire, sound, sound.tracks()))


class RunReport(Observer):
    """Observes `run` from now on, keeping scores, histories and excerpts of a few signals."""

    def __init__(self, graph: Graph, run: Run, title: str, command: str) -> None:
        self._graph, self._run, self._title, self._command = graph, run, title, command
        self._plan = graph.plan()
        run.staging.require_writable(FILE_NAME)
        self._mixture = next((outlet[:2] for outlet in _mixtures(self._plan)), None)
        self._saved = [outlet[:2] for outlet in _fed_to_sinks(self._plan)][:MOST_SOUNDS]
        self._kept: dict[Key, Sound | Scores | History] = {}
        self._recording: Piecewise | None = None
        self._whole_mixture: Signal | None = None  # for a timeline, of a graph that reads no file
        self._next, run.observer = run.observer, self

    def progress(self, block: str, done: int, total: int | None) -> None:
        self._next.progress(block, done, total)

    def warning(self, message: str) -> None:
        self._next.warning(message)

    def gave(self, block: str, outputs: Mapping[str, Any]) -> None:
        self._next.gave(block, outputs)
        for port, value in outputs.items():
            if isinstance(value, Scores | History):
                self._kept[block, port] = value
            elif isinstance(value, Piecewise):
                self._recording = value
            elif isinstance(value, Signal) and (block, port) in (self._mixture, *self._saved):
                self._kept[block, port] = Sound.of(to_host(value))
                if (block, port) == self._mixture and "activity" in self._plan.outputs:
                    self._whole_mixture = to_host(value)

    def write(self, outputs: Mapping[str, Any], probes: Mapping[str, "Preview"]) -> None:
        """Add the page to the run's files, given the values of the graph's `outputs`."""
        run, named = self._run, {outlet[:2]: name for name, outlet in self._plan.outputs.items()}
        kept, (conversation, others) = self._kept.items(), self._conversation(outputs)
        write_page(
            run.staging,
            "run.html",
            title=self._title,
            graph=self._graph,
            picture=to_svg(diagram_of(self._graph, seconds=run.seconds)),
            conversation=conversation,
            timelines={k: Timeline.of(v) for k, v in others.items() if isinstance(v, Activity)},
            panels=list(self._panels(others, alone=conversation is None)),
            scores={named.get(k, _wire(k)): v for k, v in kept if isinstance(v, Scores)},
            curves={
                block if port == "history" else _wire((block, port)): Curve.of(value)
                for (block, port), value in kept
                if isinstance(value, History) and len(value.values)
            },
            plots={
                path.name: media.data_uri(file.read_bytes(), PICTURES[path.suffix.lower()])
                for path, file in run.staging.staged.items()
                if path.suffix.lower() in PICTURES and not (path.parent.name == "probes" and probes)
            },
            probes=[Probe.of(wire, shown) for wire, shown in probes.items()],
            run=run,
            seconds=sum(run.seconds.values()),
            other_steps={k: v for k, v in run.seconds.items() if k not in self._plan.outlets},
            command=self._command,
            resolved=resolved_yaml(self._graph),
        )

    def _conversation(
        self, outputs: Mapping[str, Any]
    ) -> tuple[Timeline | None, Mapping[str, Any]]:
        """The timeline of the sources, if they have an `activity`, and the outputs not on it."""
        sources, activity = _piecewise(outputs.get("sources")), outputs.get("activity")
        if not (
            sources and isinstance(activity, Activity) and activity.sources == sources.shape.sources
        ):
            return None, outputs
        background, outlets = _piecewise(outputs.get("background")), self._plan.outputs
        mixture = _piecewise(self._recording or self._whole_mixture)
        shown = [outlets[name] for name in ("sources", "background", "activity") if name in outlets]
        others = {name: value for name, value in outputs.items() if outlets.get(name) not in shown}
        return Timeline.with_sound(activity, sources, background, mixture), others

    def _panels(self, outputs: Mapping[str, Any], alone: bool) -> Iterator[Panel]:
        """The mixture, then the outputs that are signals, or without any, those that were saved.

        Under a timeline they are not `alone`, and only the outputs are left to show.
        """
        kept = self._kept.items() if alone else ()
        sounds = {key: (_wire(key), v) for key, v in kept if isinstance(v, Sound)}
        given: dict[Key, tuple[str, Sound]] = {}
        for name, value in outputs.items():
            if isinstance(value, Signal | Piecewise) and self._plan.outputs[name][:2] not in given:
                given[self._plan.outputs[name][:2]] = (name, Sound.of(to_host(value)))
        if alone and self._recording and self._mixture:
            # A file that was cut off ends where its sources do.
            length = min(self._recording.shape.length, outputs["sources"].shape.length)
            sounds[self._mixture] = ("mixture", Sound.of(self._recording, length))
        if self._mixture in sounds:
            sound = sounds.pop(self._mixture)[1]
            given.pop(self._mixture, None)
            tracks = sound.tracks("Microphone", 1) if sound.audible else sound.tracks("Channel")
            yield Panel("mixture", sound, tracks)
        for name, sound in [*(given or sounds).values()][:MOST_SOUNDS]:
            noun = "Source" if name == "sources" else sound.noun
            yield Panel(name, sound, sound.tracks(noun))


def _piecewise(value: object) -> Piecewise | None:
    if isinstance(value, Signal):
        return Held(value)
    return value if isinstance(value, Piecewise) else None


def _wire(key: Key) -> str:
    return key[0] if key[1] == ONLY_OUTPUT else ".".join(key)


def _mixtures(plan: Plan) -> Iterator[Outlet]:
    """Likeliest first: a method's input, a mixer's output, and a file that was read."""
    for prefix in ["", *(f"{name}." for name in plan.subgraphs)]:
        if "mixture" in (given := plan.outlets.get(f"{prefix}mixture") or {}):
            yield given["mixture"]
    outlets = [(task, plan.outlets[task.name] or {}) for task in plan.tasks]
    yield from (given["mixture"] for _, given in outlets if "mixture" in given)
    for task, given in outlets:
        if not task.feeds and "path" in type(task.block).model_fields:
            yield from given.values()


def _fed_to_sinks(plan: Plan) -> list[Outlet]:
    """The signals that go into blocks with no output."""
    sinks = (task for task in plan.tasks if not task.block.ports().outputs)
    outlets = (outlet for task in sinks for outlet in outlets_of(task.feeds))
    return [outlet for outlet in dict.fromkeys(outlets) if outlet.kind is Signal]

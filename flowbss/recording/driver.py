"""Running a method on a recording of any length, in memory that does not grow with it.

A method first learns from excerpts of a long recording. It then runs on each segment together
with those same excerpts. So every run hears every talker, even in a monologue or a silence, and
what it makes of the excerpts tells which of its outputs is who. Sources that the method has
`identified` itself need no excerpts.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flowbss.authoring.context import Context
from flowbss.authoring.run import Run
from flowbss.errors import FlowError, counted
from flowbss.io.demixer_files import LinearDemixer
from flowbss.numerics import Array
from flowbss.recording.demixing import demixed
from flowbss.recording.joining import TOO_LARGE, joiner_for, runs_along_time
from flowbss.recording.layout import Layout
from flowbss.recording.matching import matching_order
from flowbss.recording.methods import expected_shape, run_method
from flowbss.recording.passes import FirstPass, LaterPass
from flowbss.recording.surveys import survey
from flowbss.values.multichannel import rows_of
from flowbss.values.ownership import sealed
from flowbss.values.per_source import PerSource
from flowbss.values.piecewise import Held, Picked, Piecewise, Shape, Spool
from flowbss.values.segments import Stretch
from flowbss.values.signals import Signal
from flowbss.values.systems import Matrix
from flowbss.wiring.graph import Graph
from flowbss.wiring.stream import Stream


class Separation(NamedTuple):
    """A method's outputs, with its signals as Piecewise, and what works out its linear demixer."""

    outputs: dict[str, Any]
    demixer: Callable[[], LinearDemixer]


def separate_piecewise(
    graph: Graph, recording: Piecewise, run: Run, folder: Path | None = None
) -> Separation:
    """Run a method all at once, or else segment by segment, keeping its signals in `folder`."""
    shape = recording.shape
    widest = max(shape.channels, expected_shape(graph, shape).channels)
    layout = Layout.suiting(shape.rate, widest, run.device)
    if not layout.is_long(shape.length):
        with run.step("read"):
            mixture = recording.whole()
        only = FirstPass(graph, mixture, run)
        held = {k: Held(v) if isinstance(v, Signal) else v for k, v in only.outputs.items()}
        return Separation(held, lambda: only.demixer)

    mixture, stretches, surveyed = survey(graph.plan(), recording, layout, run)
    first = FirstPass(graph, mixture, run, stretches, surveyed)
    layout = layout.without_excerpts if first.sources.identified else layout
    first.require_same_timing("take a long recording in segments")
    with run.step("segments") as context:
        outputs = _whole_recording(first, recording, layout, context, folder)
    if not first.sources.loudest_first:
        return Separation(outputs, lambda: first.demixer)
    # The method could only judge the levels by the excerpts.
    sources = outputs["sources"]
    order = np.argsort(-sources.levels, kind="stable")
    rows = rows_of(order, sources.shape.channels_per_source)
    outputs = _following(order, outputs)
    outputs |= dict.fromkeys(aliases_of_sources(graph), Picked(sources, rows.tolist()))
    return Separation(outputs, lambda: _reordered(first.demixer, rows))


def aliases_of_sources(graph: Graph) -> list[str]:
    """`sources`, and the outputs that name the same wire."""
    outlets = graph.plan().outputs
    return [name for name, outlet in outlets.items() if outlet == outlets["sources"]]


def _whole_recording(
    first: FirstPass, recording: Piecewise, layout: Layout, context: Context, folder: Path | None
) -> dict[str, Any]:
    """Every output of the first pass, for the whole recording."""
    outputs, aliases = dict(first.outputs), aliases_of_sources(first.graph)
    for name, value in outputs.items():
        retimed = isinstance(value, Signal) and not first.has_same_timing(value)
        if retimed or isinstance(value, TOO_LARGE):
            context.warn(f"left out `{name}`, which cannot be joined over so long a recording")
            outputs[name] = None
    others = {k: v for k, v in outputs.items() if k not in aliases and runs_along_time(v)}
    if not others and (pieces := _without_segments(first, recording, layout, context)):
        shape = replace(Shape.of(first.sources), length=recording.shape.length)
        return outputs | dict.fromkeys(aliases, Spool(shape, folder, pieces))

    joiners = {
        name: joiner_for(value, recording.shape, layout, folder)
        for name, value in {"sources": first.sources, **others}.items()
    }
    for span, samples in layout.segments(recording, context):
        values = _separate_segment(first, samples, span[0], layout, context)
        for name, joiner in joiners.items():
            joiner.add(values.get(name), span)
        del values  # or they would outlive the next segment's work
    outputs |= {name: joiner.joined() for name, joiner in joiners.items()}
    return outputs | dict.fromkeys(aliases, outputs["sources"])


def _without_segments(
    first: FirstPass, recording: Piecewise, layout: Layout, context: Context
) -> Iterator[Array] | None:
    """The sources of a method that can stream, or that has nothing more to learn."""
    try:
        return _pushed(first.graph.stream(recording.shape.rate), recording, context)
    except FlowError:
        if not first.is_one_matrix:
            return None
    work = partial(demixed, first.demixer, recording.measures.means)
    return layout.mapped(work, recording, context)


def _pushed(live: Stream, recording: Piecewise, context: Context) -> Iterator[Array]:
    spans = recording.shape.piece_spans
    for _, piece in zip(context.progress(len(spans)), recording.stretches(spans), strict=True):
        yield live.push(piece)
    yield live.flush()


def _separate_segment(
    first: FirstPass, segment: Array, start: int, layout: Layout, context: Context
) -> dict[str, Any]:
    """The outputs for a segment and any excerpts, with the sources in the first pass's order."""
    excerpts, known = first.mixture, first.sources
    length, rate = segment.shape[1], excerpts.rate
    rest = excerpts.data[:, 0]  # where they fade from
    parts, stretches = [segment], [Stretch(start / rate, (start + length) / rate, 0)]
    if layout.excerpts:
        parts += [np.tile(rest[:, None], gap := layout.overlap // 3), excerpts.data]
        stretches += [s._replace(at=s.at + (length + gap) / rate) for s in first.part.stretches]
    mixture = excerpts.with_data(sealed(np.hstack(parts) if layout.excerpts else segment))
    later = LaterPass(first, stretches)
    try:
        outputs = dict(run_method(first.graph, mixture, later))
        if (sources := outputs["sources"]).data.shape != (known.channels, mixture.length):
            raise FlowError(
                f"it gave {counted(sources.sources, 'source')} there, not {known.sources}"
            )
    except FlowError as error:
        later.observer.warning(
            f"`{context.name}`: used the first demixer as it is for part of the recording: {error}"
        )
        return {"sources": known.with_data(demixed(first.demixer, rest, segment))}
    if not layout.excerpts:
        return outputs
    order = matching_order(known, sources.data[:, -excerpts.length :])
    matched = sources.data[rows_of(order, known.channels_per_source), :length]
    return _following(order, outputs) | {"sources": known.with_data(sealed(matched))}


def _following(order: Array, outputs: dict[str, Any]) -> dict[str, Any]:
    """`outputs`, in which those with an entry for each source follow them into a new `order`."""
    return {
        name: v.permute(order) if isinstance(v, PerSource) and v.sources == len(order) else v
        for name, v in outputs.items()
    }


def _reordered(demixer: LinearDemixer, rows: Array) -> LinearDemixer:
    return replace(demixer, system=demixer.system.then(Matrix(np.eye(len(rows))[rows])))

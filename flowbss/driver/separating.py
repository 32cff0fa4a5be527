"""Separating a recording of any length, by a method or by a saved demixer.

A method first learns from excerpts of a long recording. It then runs on each segment together
with those same excerpts. So every run hears every talker, even in a monologue or a silence, and
what it makes of the excerpts tells which of its outputs is who.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from flowbss.context import Context, Run
from flowbss.demixer_files import LinearDemixer
from flowbss.driver.excerpts import excerpts_of
from flowbss.driver.layout import Layout
from flowbss.driver.matching import matching_rows
from flowbss.driver.passes import FirstPass, LaterPass
from flowbss.errors import FlowError, counted
from flowbss.graph import Graph
from flowbss.numerics import Array
from flowbss.numerics.closeness import muted_samples
from flowbss.piecewise import PIECE, Held, Picked, Piecewise, Shape, Spool
from flowbss.separation import run_method
from flowbss.streaming import Stream
from flowbss.systems import Matrix
from flowbss.values import Signal, rows_of


class Found(NamedTuple):
    """The sources, and what works out the linear demixer that gives them in the same order."""

    sources: Piecewise
    demixer: Callable[[], LinearDemixer]


def expected_shape(graph: Graph, recording: Shape) -> Shape:
    """What a method's `params` say that it will give."""
    params = graph.definition.params
    width = recording.channels if params.get("reference") == "all" else 1
    count = params.get("sources")
    count = count if isinstance(count, int) else recording.channels
    return Shape(count * width, recording.length, recording.rate, microphones=width)


def separate_piecewise(graph: Graph, recording: Piecewise, run: Run) -> Found:
    """The sources that a method finds: all at once, or segment by segment if that is too much."""
    shape = recording.shape
    widest = max(shape.channels, expected_shape(graph, shape).channels)
    layout = Layout.suiting(shape.rate, widest, run.device)
    is_long = layout.is_long(shape.length)
    with run.step("read"):
        mixture = excerpts_of(recording, layout) if is_long else recording.whole()
    first = FirstPass(graph, mixture, run)
    if not is_long:
        return Found(Held(first.sources), lambda: first.demixer)

    first.require_same_timing("take a long recording in segments")
    given = replace(Shape.of(first.sources), length=shape.length)
    if live := _stream_of(graph, shape.rate):  # it never needed the whole recording
        with run.step("stream") as context:
            sources = Spool(_pushed(live, recording, context), given, run.staging.folder)
        return Found(sources, lambda: first.demixer)
    with run.step("segments") as context:
        if first.is_one_matrix:
            work = partial(_demixed, first.demixer, recording.measures.means)
        else:
            work = partial(_separate_segment, first, layout.overlap // 3, context)
        sources = Spool(layout.mapped(work, recording, context), given, run.staging.folder)
    if given.names or np.any(np.diff(first.sources.levels) > 0):
        return Found(sources, lambda: first.demixer)
    # The method put the loudest first, but it could only judge by the excerpts.
    rows = rows_of(np.argsort(-sources.levels, kind="stable"), given.microphones)
    return Found(Picked(sources, rows.tolist()), lambda: _reordered(first.demixer, rows))


def _stream_of(graph: Graph, rate: float) -> Stream | None:
    try:
        return graph.stream(rate)
    except FlowError:
        return None


def _pushed(live: Stream, recording: Piecewise, context: Context) -> Iterator[Array]:
    length = recording.shape.length
    spans = [(start, min(start + PIECE, length)) for start in range(0, length, PIECE)]
    for _, piece in zip(context.progress(len(spans)), recording.stretches(spans), strict=True):
        yield live.push(piece)
    yield live.flush()


def _separate_segment(first: FirstPass, gap: int, context: Context, segment: Array) -> Array:
    """The sources in `segment`, in the order of the first pass."""
    excerpts, known, length = first.mixture, first.sources, segment.shape[1]
    rest = excerpts.data[:, 0]  # where they fade from
    mixture = excerpts.with_data(np.hstack([segment, np.tile(rest[:, None], gap), excerpts.data]))
    later = LaterPass(first)
    try:
        found = run_method(first.graph, mixture, later)
        if found.data.shape != (known.channels, mixture.length):
            raise FlowError(
                f"it gave {counted(found.sources, 'source')} there, not {known.sources}"
            )
    except FlowError as error:
        later.observer.warning(
            f"`{context.name}`: used the first demixer as it is for part of the recording: {error}"
        )
        return _demixed(first.demixer, rest, segment)
    return np.asarray(found.data[matching_rows(known, found.data[:, length + gap :]), :length])


def _demixed(demixer: LinearDemixer, means: Array, samples: Array) -> Array:
    sources = demixer.system.apply(samples - means[:, None])
    if demixer.tracks:  # a muted microphone has no bleed to cancel
        return np.where(muted_samples(samples, demixer.rate), samples, sources)
    return sources


def _reordered(demixer: LinearDemixer, rows: Array) -> LinearDemixer:
    return replace(demixer, system=demixer.system.then(Matrix(np.eye(len(rows))[rows])))


def demixed_shape(demixer: LinearDemixer, recording: Shape) -> Shape:
    """What `demixer` gives for a recording. Raises if that is not from the same set-up."""
    outputs, inputs = demixer.system.shape
    if recording.channels != inputs:
        raise FlowError(
            f"the demixer was learned on {counted(inputs, 'channel')} but the recording has "
            f"{recording.channels}: give the same microphones, in the same order"
        )
    if not np.isclose(recording.rate, demixer.rate, rtol=1e-6, atol=0):  # a table's is measured
        raise FlowError(
            f"the demixer was learned at {demixer.rate:g} Hz but the recording is at "
            f"{recording.rate:g} Hz: resample the recording, or learn a demixer at its rate"
        )
    return Shape(outputs, recording.length, recording.rate, microphones=demixer.microphones)


def apply_demixer(demixer: LinearDemixer, recording: Piecewise, run: Run) -> Piecewise:
    """The sources that `demixer` gives, once the recording's own means are removed."""
    shape = demixed_shape(demixer, recording.shape)
    layout = Layout.suiting(shape.rate, max(shape.channels, recording.shape.channels))
    with run.step("demix") as context:
        demixed = partial(_demixed, demixer, recording.measures.means)
        if layout.is_long(shape.length):
            return Spool(layout.mapped(demixed, recording, context), shape, run.staging.folder)
        samples = demixed(recording.whole().data)
        return Held(Signal(samples, shape.rate, microphones=shape.microphones))

"""Filtering a recording of any length by a linear demixer, which learns nothing."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from flowbss.authoring.context import Context
from flowbss.errors import FlowError, counted
from flowbss.io.demixer_files import LinearDemixer
from flowbss.numerics import Array
from flowbss.numerics.closeness import muted_samples
from flowbss.recording.layout import Layout
from flowbss.values.piecewise import Held, Piecewise, Shape, Spool


def apply_demixer(
    demixer: LinearDemixer, recording: Piecewise, context: Context, folder: Path | None
) -> Piecewise:
    """The sources that `demixer` gives, once the recording's own means are removed."""
    shape = demixed_shape(demixer, recording.shape)
    layout = Layout.suiting(shape.rate, max(shape.channels, recording.shape.channels))
    work = partial(demixed, demixer, recording.measures.means)
    if layout.is_long(shape.length):
        return Spool(shape, folder, layout.mapped(work, recording, context))
    return Held(shape.signal(work(recording.samples())))


def demixed(demixer: LinearDemixer, means: Array, samples: Array) -> Array:
    sources = demixer.system.apply(samples - means[:, None])
    if demixer.tracks:  # a muted microphone has no bleed to cancel
        return np.where(muted_samples(samples, demixer.rate), samples, sources)
    return sources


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
    projected, width = demixer.microphones > 0, max(demixer.microphones, 1)
    if demixer.cleans:
        return replace(recording, projected=projected)
    units = recording.units[:1] * outputs if projected and len(set(recording.units)) == 1 else ()
    return Shape(outputs, recording.length, recording.rate, (), projected, width, units)

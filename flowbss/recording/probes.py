"""`--probe`: what was on some wires of a run, as files to hear and see."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from flowbss.authoring.context import Context
from flowbss.authoring.run import Run
from flowbss.blocks.sinks.write_audio import HEADROOM, WriteAudio
from flowbss.blocks.sinks.write_table import WriteTable
from flowbss.errors import FlowError
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal
from flowbss.views.previews import Preview, preview
from flowbss.wiring.graph import Graph

FOLDER = "probes"


def attach_probes(graph: Graph, wires: str | Iterable[str], run: Run) -> None:
    """Have `run` keep the values on `wires`. Raises now if one is unknown, or has no place."""
    for wire in [wires] if isinstance(wires, str) else wires:
        try:
            graph.plan().probed(wire)
        except FlowError as error:
            raise FlowError(f"cannot probe `{wire}`: {error}") from None
        run.staging.require_inside(path := f"{FOLDER}/{wire}.png")
        run.staging.require_writable(path)
        run.probed[wire] = None


def write_probes(run: Run) -> dict[str, Preview]:
    """Write what `run` has kept, if anything, in place of an earlier run's. Returns it by wire."""
    previews, other_files = {}, set(run.files)
    for wire, value in run.probed.items():
        with run.step("probe") as context:
            previews[wire] = shown = preview(value)
            if value is None:
                context.warn(f"`{wire}` is empty in this run, as on a branch that is not taken")
            else:
                _write(f"{FOLDER}/{wire}", value, shown, context)
    run.staging.renew(FOLDER, set(run.files) - other_files)
    return previews


def _write(stem: str, value: Any, shown: Preview, context: Context) -> None:
    if shown.picture:
        context.output_file(f"{stem}.png").write_bytes(shown.picture)
    if shown.signal and shown.signal.rate >= LOWEST_AUDIO_RATE:
        WriteAudio(path=stem + "-{n}.wav").run(_within_full_scale(shown.signal), context)
    elif shown.signal:
        WriteTable(path=f"{stem}.csv").run(shown.signal, context)
    elif hasattr(value, "to_json"):
        context.output_file(f"{stem}.json").write_text(json.dumps(value.to_json()), "utf-8")
    elif not shown.picture:
        context.output_file(f"{stem}.txt").write_text(f"{shown.text}\n", "utf-8", "replace")


def _within_full_scale(signal: Signal) -> Signal:
    """Inside a method the level is arbitrary, and often far over what a player takes."""
    peak = np.abs(signal.data).max()
    return signal if peak <= 1 else signal.with_data(signal.data * (HEADROOM / peak))

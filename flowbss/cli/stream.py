"""`flowbss stream`."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from flowbss.cli import options
from flowbss.cli.options import option
from flowbss.errors import FlowError, FlowWarning, counted

if TYPE_CHECKING:
    from flowbss.io.pcm import Pcm
    from flowbss.numerics import Array
    from flowbss.wiring.stream import Stream


@dataclass(frozen=True)
class LiveMethod(options.Method):
    method: options.MethodName = "online"
    latency: Annotated[
        float | None, option("MS", "The longest that a sample is held back; 256 by default.")
    ] = None

    def shorthands(self) -> dict[str, tuple[str, Any]]:
        return {**super().shorthands(), "--latency": ("latency_ms", self.latency)}


def stream(
    rate: Annotated[int, option("HZ", "Samples a second, such as 16000.", min=1000)],
    channels: Annotated[
        int, option("M", "How many are interleaved; `online` takes 2 to 32.", min=1, max=1024)
    ],
    *,
    form: Annotated[
        str, option("F", "s16le, s24le, s32le or f32le, in and out.", "--format")
    ] = "s16le",
    turns: Annotated[
        Path | None, option("FILE.rttm", "A new file, to which each turn is added as it ends.")
    ] = None,
    method: LiveMethod,
    changes: options.Changes,
) -> None:
    """Separate live audio.

    It reads raw PCM from standard input, and writes it to standard output.
    """
    import numpy as np

    from flowbss.io.pcm import Pcm

    pcm, live = Pcm(form), method.graph(changes).stream(rate)
    if sys.stdin.isatty() or sys.stdout.isatty():
        raise FlowError(
            "raw audio needs a pipe or a file on both sides, as in: "
            f"flowbss stream --rate {rate} --channels {channels} < in.raw > out.raw"
        )
    outputs = len(live.push(np.empty((channels, 0))))
    logging.getLogger("flowbss").info(
        f"Giving {counted(outputs, 'channel')} of {form} at {rate} Hz, with a latency of "
        f"{1000 * live.latency / rate:.0f} ms ({counted(live.latency, 'sample')})."
    )
    # A broken pipe is a reader that has had enough, as `head` does.
    with _turn_log(live, turns) as log_turns, suppress(BrokenPipeError):
        _pump(live, pcm, channels, log_turns)
    if pcm.clipped:
        _warn(f"clipped {counted(pcm.clipped, 'sample')} in all")
    if pcm.left_over:
        _warn(
            f"dropped the last {counted(pcm.left_over, 'byte')}, less than a sample of every "
            "channel: check --channels and --format"
        )


@contextmanager
def _turn_log(live: "Stream", path: Path | None) -> Iterator[Callable[[], None]]:
    """Gives what writes the turns that have ended. Those still open are written on the way out."""
    if path is None:
        yield lambda: None
        return
    from flowbss.io.activity_files import Turn, rttm_line

    def log(all_of_them: bool = False) -> None:
        for source, start, stop in live.ended_turns(close=all_of_them):
            file.write(rttm_line(Turn("stream", f"source_{source + 1}", start, stop)))

    live.ended_turns()  # a graph that knows none is refused before the file is made
    try:
        file = path.open("x", encoding="utf-8", buffering=1)
    except OSError as error:
        raise FlowError(f"cannot start {path} for the turns: {error.strerror}") from None
    with file:
        try:
            yield log
        finally:  # Ctrl-C is how a live stream usually ends
            log(all_of_them=True)


def _pump(live: "Stream", pcm: "Pcm", channels: int, after_chunk: Callable[[], None]) -> None:
    """Unbuffered on both sides: a buffer would add to the latency."""

    def write(samples: "Array") -> None:
        before, data = pcm.clipped, memoryview(pcm.encode(samples))
        if pcm.clipped and not before:
            _warn("the output clips: lower the input's level, or use --format f32le")
        try:
            while data:
                data = data[os.write(sys.stdout.fileno(), data) :]
        except BrokenPipeError:
            raise
        except OSError as error:
            raise FlowError(f"cannot write the output: {error.strerror}") from None

    for chunk in pcm.chunks(partial(os.read, sys.stdin.fileno()), channels):
        write(live.push(chunk))
        after_chunk()
    write(live.flush())


def _warn(message: str) -> None:
    warnings.warn(message, FlowWarning, stacklevel=2)

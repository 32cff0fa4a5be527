"""Turns from a file."""

from pathlib import PurePath

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile
from flowbss.errors import FlowError, listing
from flowbss.io import activity_files
from flowbss.values.activity import Activity
from flowbss.values.signals import Signal


class ReadActivity(Block):
    """Read who speaks when, from an RTTM file or from labels that Audacity exported.

    The talkers keep their names, and come in the order of those. The activity lasts as long as
    the `signal`, or without one until its last turn stops. A talker who has no turn in that time
    is left out.
    """

    path: InputFile | None = Field(None, description="null gives an empty output.")
    start: float = Field(0, description="The second of the file's times that becomes time 0.")
    duration: float | None = Field(None, gt=0, description="The most seconds to take.")
    recording: str | None = Field(
        None, description="Which recording to take from an RTTM file that holds several."
    )

    def run(self, context: Context, signal: Signal | None = None) -> Activity | None:
        if self.path is None:
            return None
        if (whole := context.recall()) is None:
            is_whole = signal is not None and not context.stretches
            whole = self._read(self.path, signal.duration if signal and is_whole else None, context)
            context.remember(whole)
        activity: Activity = whole.during(context.stretches, signal.duration) if signal else whole
        return activity

    def _read(self, path: str, signal_seconds: float | None, context: Context) -> Activity:
        written = activity_files.read(context.input_file(path), self.recording)
        limits = [seconds for seconds in (signal_seconds, self.duration) if seconds]
        rest = max(written.duration - self.start, 1e-3)  # a `start` past the end is refused below
        duration = min(limits, default=rest)
        taken = Activity([own - self.start for own in written.turns], duration, written.names)
        span = f"between {self.start:g} s and {self.start + duration:g} s"
        present = [n for n, own in enumerate(taken.turns) if len(own)]
        if not present:
            raise FlowError(
                f"{path} has no turn {span}: its turns lie between "
                f"{min(own[0, 0] for own in written.turns):g} s and {written.duration:g} s"
            )
        if outside := sum(map(len, written.turns)) - sum(map(len, taken.turns)):
            absent = [name for n, name in enumerate(taken.names) if n not in present]
            context.note(
                f"Only the turns {span} are used. That leaves out {outside} in "
                f"{PurePath(path).name}"
                + (f", among them all of {listing(absent)}." if absent else ".")
            )
        return taken.permute(present)

"""Telling from the talkers' turns how best to separate them."""

from typing import NamedTuple

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.frequency.masks.clustering import MOST_OVERLAP
from flowbss.blocks.routing.route_mixture import Kind
from flowbss.errors import counted
from flowbss.values.activity import Activity
from flowbss.values.signals import Signal

# Talkers who keep still and overlap more than this share of the time are better served by linear
# filters, as masks blur what overlaps.
STILL_OVERLAP = 0.4


class Talking(NamedTuple):
    in_turns: Signal | None
    together: Signal | None
    crowded: Signal | None
    walking: Signal | None


class RouteTalkers(Block):
    """Send a room's recording down the one branch that suits its talkers. The others do not run.

    They talk `in_turns` if they seldom overlap, or if the user gave their turns. Otherwise they
    talk `together`, or are `crowded` if they also outnumber the microphones, unless some are
    `walking` meanwhile.
    """

    takes_gpu_arrays = True
    branching = "routes"

    sources: int | None = Field(
        None,
        ge=1,
        description="How many are wanted. If the microphones are enough for that, "
        "none is `crowded`.",
    )
    kind: Kind = None

    def run(self, mixture: Signal, activity: Activity, context: Context) -> Talking:
        whole = activity.whole or activity
        branch = self._branch(whole, mixture.channels)
        context.note(f"This is {_described(whole, branch)}.")
        return Talking(*(mixture if branch == name else None for name in Talking._fields))

    def _branch(self, talkers: Activity, microphones: int) -> str:
        most = STILL_OVERLAP if talkers.motion == "still" else MOST_OVERLAP
        overlapping = talkers.overlap > most and not talkers.names
        if not (self.kind == "simultaneous" if self.kind else overlapping):
            return "in_turns"
        if talkers.motion == "walking":
            return "walking"
        return "crowded" if (self.sources or talkers.sources) > microphones else "together"


def _described(talkers: Activity, branch: str) -> str:
    if branch != "in_turns" and talkers.sources > 1:
        moving = ", and on the move" if branch == "walking" else ""
        return f"a room with {counted(talkers.sources, 'source')} sounding at once{moving}"
    if talkers.sources == 1:
        return "one talker in a room"
    return f"a conversation of {talkers.sources} talkers in a room"

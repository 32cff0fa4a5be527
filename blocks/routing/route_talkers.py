"""Telling from the talkers' turns how best to separate them."""

from typing import NamedTuple

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.routing.route_mixture import Kind
from flowbss.errors import counted
from flowbss.values.activity import Activity
from flowbss.values.signals import Signal

MOST_OVERLAP = 0.4  # of a conversation; masks blur what overlaps, and a linear filter does not


class Talking(NamedTuple):
    in_turns: Signal | None
    together: Signal | None
    crowded: Signal | None


class RouteTalkers(Block):
    """Send a room's recording down the one branch that suits its talkers. The others do not run.

    They talk `in_turns` if they seldom overlap, or if the user gave their turns. Otherwise they
    talk `together`, or are `crowded` if they also outnumber the microphones.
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
        talkers = counted(whole.sources, "talker")
        overlapping = whole.overlap > MOST_OVERLAP and not whole.names
        if not (self.kind == "simultaneous" if self.kind else overlapping):
            alone = whole.sources == 1
            context.note(
                "This is one talker in a room."
                if alone
                else f"This is a conversation of {talkers} in a room."
            )
            return Talking(mixture, None, None)
        context.note(f"This is a room with {counted(whole.sources, 'source')} sounding at once.")
        if (self.sources or whole.sources) > mixture.channels:
            return Talking(None, None, mixture)
        return Talking(None, mixture, None)

"""What a block declares of the sources on its wires, so that validation can see a missing step."""

from typing import Literal, NamedTuple


class Traits(NamedTuple):
    """The two things that separating bin by bin leaves open.

    Sources are `aligned` if each is on one output in every bin, and `at_microphone` if every bin
    has the scale at which a microphone hears it. In what a block `gives`, None means "as in its
    first input". In what it `needs`, None means "either".
    """

    aligned: bool | None = None
    at_microphone: bool | None = None


AS_INPUT = Traits()
FINISHED = Traits(aligned=True, at_microphone=True)

# A block that `routes` fills exactly one of its outputs. One that `merges` gives the first of its
# inputs that is not empty.
Branching = Literal["routes", "merges"]

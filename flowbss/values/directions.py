"""Where sources lie, as seen from an array of microphones."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from flowbss.numerics import Array
from flowbss.values.display import Shown
from flowbss.values.ownership import sealed
from flowbss.values.per_source import PerSource
from flowbss.values.scores import Scores


class Directions(Shown, Scores, PerSource):
    """A table of each source's `azimuth`: degrees from the x axis toward the y axis.

    It is the peak of the source's `responses` (sources, azimuths) to the `azimuths` that were
    tried. That peak's height is its `coherence`: 1 for sound from one direction alone, near 0 for
    sound from all around, and 0 for a silent source. `microphones` are their positions (count, 3).
    """

    shows_means = False

    azimuths: Array
    responses: Array
    microphones: Array
    names: tuple[str, ...]

    def __init__(
        self, azimuths: Array, responses: Array, microphones: Array, names: Sequence[str] = ()
    ) -> None:
        super().__init__(
            {"azimuth": azimuths[responses.argmax(axis=1)], "coherence": responses.max(axis=1)},
            {"source": names or range(len(responses))},
        )
        arrays = {"azimuths": azimuths, "responses": responses, "microphones": microphones}
        vars(self).update({k: sealed(np.array(v)) for k, v in arrays.items()}, names=tuple(names))

    @property
    def sources(self) -> int:
        return len(self.responses)

    def permute(self, order: Array) -> Self:
        """Row n becomes that of source `order[n]`."""
        names = [self.names[n] for n in order] if self.names else ()
        return type(self)(self.azimuths, self.responses[order], self.microphones, names)

    def _text(self, column: str, value: float) -> str:
        return f"{value:.{0 if column == 'azimuth' else 2}f}"


def angles_between(first: Array, second: Array) -> Array:
    """In degrees from 0 to 180, element by element."""
    return np.asarray(np.abs((np.subtract(first, second) + 180) % 360 - 180))

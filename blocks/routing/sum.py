"""Adding branches up."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import AS_INPUT
from flowbss.errors import FlowError, counted
from flowbss.values.ownership import sealed
from flowbss.values.signals import SignalOrSpectrogram, Spectrogram


class Sum(Block):
    """Add signals, or spectrograms, channel by channel."""

    gives = AS_INPUT

    signs: list[Literal[1, -1]] | None = Field(
        None, description="One for each input: [1, -1] gives the difference. null adds them all."
    )

    def run(self, terms: list[SignalOrSpectrogram]) -> SignalOrSpectrogram:
        check_alike(terms)
        signs = [1] * len(terms) if self.signs is None else self.signs
        if len(signs) != len(terms):
            raise FlowError(
                f"has {counted(len(signs), 'sign')} for {counted(len(terms), 'input')} whose "
                "branch ran: give one for each"
            )
        first, *others = (sign * term.data for sign, term in zip(signs, terms, strict=True))
        total = terms[0].with_data(sealed(sum(others, first)))
        return total.relabelled(projected=all(term.projected for term in terms))


def check_alike(values: Sequence[SignalOrSpectrogram]) -> None:
    """Raise unless they can be added up."""
    first = values[0]
    for other in values[1:]:
        if type(other) is not type(first):
            fix = "put an `istft` after the Spectrogram"
        elif other.rate != first.rate:
            fix = "`resample` them to one rate"
        elif other.length != first.length:
            fix = "`trim` them to one length"
        elif other.channels != first.channels:
            fix = "give each as many `sources`, or use `select_channels`"
        elif isinstance(first, Spectrogram) and other.framing != first.framing:
            fix = "put an `istft` after each, as their frames differ"
        else:
            continue
        raise FlowError(f"cannot add {first!r} and {other!r}: {fix}")

"""What the metrics that judge a demixing system share."""

import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.values.signals import Signal, Spectrogram
from flowbss.values.systems import Chain, LinearSystem

Demixing = LinearSystem | Signal | Spectrogram


def linear_part(demixing: Demixing, microphones: int) -> Chain:
    """The system, or the steps that led to a value, as it acts on that many `microphones`."""
    if not isinstance(demixing, LinearSystem):
        # Steps that only pick channels mean that whatever separated them started a new origin.
        if np.isin(demixing.record.response(2), (0, 1)).all():
            raise FlowError(
                "`demixing` came through no linear separator: wire it from one, or score a masked "
                "or Wiener-filtered result with `bss_eval`"
            )
        demixing = demixing.record
    if (inputs := demixing.shape[1]) != microphones:
        raise FlowError(
            f"`demixing` takes {counted(inputs, 'channel')} but the mixer gives {microphones}: "
            "wire both from the same mixture"
        )
    return Chain(inputs).then(demixing).without_offsets

"""Projection back for close microphones."""

import numpy as np

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.assignment import best_orders
from flowbss.numerics.devices import on_host
from flowbss.numerics.linalg import power_of
from flowbss.values.signals import Spectrogram

# In a bin, a microphone's overall source is favoured by this factor in power, so that only plain
# evidence overrules the alignment.
PREFERENCE = 8


class OwnMicrophones(Block):
    """Give every microphone back with only its own source in it, whatever the microphones' gains.

    It takes the place of `project_back` where each talker has a close microphone. Output n is
    microphone n. One that has no source to itself gets the one that it hears most.
    """

    takes_gpu_arrays = True
    gives = FINISHED

    def run(self, sources: Spectrogram) -> Spectrogram:
        if sources.projected:
            raise FlowError("takes a separator's outputs: put it in place of `project_back`")
        mixing = sources.mixing
        powers = on_host(power_of(sources.data).mean(axis=2, dtype=np.float64))
        image_power = power_of(mixing) * powers[:, None]
        each = np.eye(sources.channels)
        overall = each[owners_of(image_power.sum(axis=0))]
        # A hum keeps time with nothing, so alignment can misplace it. Where it is loudest tells.
        own = each[owners_of(image_power * PREFERENCE**overall)]
        names = sources.record.names or [f"microphone_{m}" for m in range(len(overall))]
        return sources.transform(mixing * own, names=names, projected=True)


def owners_of(image_power: Array) -> Array:
    """Each microphone's source, given the power (..., microphones, sources) that it hears of each.

    The pairing with the largest product of powers is the same under any gains, even where a loud
    talker drowns a quiet one at the quiet one's own microphone.
    """
    *bins, microphones, sources = image_power.shape
    shares = image_power / (image_power.sum(axis=-1, keepdims=True) + 1e-300)
    scores = np.zeros((*bins, *[max(microphones, sources)] * 2))
    scores[..., :microphones, :sources] = np.log(shares + 1e-12)
    paired = best_orders(scores)[..., :microphones]
    return np.where(paired < sources, paired, shares.argmax(axis=-1))

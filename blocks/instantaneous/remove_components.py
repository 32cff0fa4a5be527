"""Cleaning sensors of artefacts, such as the eye blinks in an EEG."""

import numpy as np
from pydantic import Field, NonNegativeInt

from flowbss.authoring.block import Block
from flowbss.errors import FlowError, counted
from flowbss.numerics import Array
from flowbss.values.channels import channel_numbers
from flowbss.values.signals import Signal
from flowbss.values.systems import LinearSystem


class RemoveComponents(Block):
    """Take some components out of a signal, and give its channels back.

    `demixing` may have been learned on another signal from the same sensors, such as a high-passed
    copy. All else stays: the channels' means and names, and whatever a reduction left out.
    """

    components: list[NonNegativeInt] = Field(
        [], description="The components to remove, counting from 0."
    )
    dominating: list[NonNegativeInt | str] = Field(
        [],
        description="Also remove the component that is strongest on each of these channels, given "
        "by number or name: an electrode by the eyes, say.",
    )

    def run(self, signal: Signal, demixing: LinearSystem) -> Signal:
        count, channels = demixing.shape
        weights, mixing = demixing.response(2), demixing.inverse_response(2)
        if mixing.ndim != 2:
            raise FlowError("needs one demixing matrix, as `fastica`, `infomax` or `sobi` gives")
        if channels != signal.channels:
            raise FlowError(
                f"the demixing was learned on {counted(channels, 'channel')} but the signal has "
                f"{signal.channels}: give it the same channels"
            )
        if self.components and max(self.components) >= count:
            raise FlowError(
                f"there is no component {max(self.components)}: they count from 0 to {count - 1}"
            )
        # The separators give components of unit variance, so a weight is also a strength.
        rows = channel_numbers(self.dominating, channels, signal.names)
        strongest = np.abs(mixing[rows]).argmax(axis=1)
        chosen = sorted({*self.components, *strongest})
        return signal.with_data(
            signal.data - summed_images(signal.data, weights[chosen], mixing[:, chosen])
        )


def summed_images(samples: Array, weights: Array, mixing: Array) -> Array:
    """What the channels hold of the components `weights @ samples`, without their means."""
    components = weights @ samples
    return np.asarray(mixing @ (components - components.mean(axis=1, keepdims=True)))

"""Checks on a source model that is not `calibrated`, as the kernels make none."""

from typing import cast

import numpy as np

from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.devices import from_tensor, on_device_of, on_host
from flowbss.numerics.spatial import SourceModel

LEVELS = (1e-2, 1e2)  # between which the outputs' mean power is kept
TINY = 1e-30


class GuardedModel(SourceModel):
    """`model`, with its weights checked, and with any constant factor in them made harmless."""

    def __init__(self, model: SourceModel, bins: int) -> None:
        if not isinstance(model, SourceModel):
            raise FlowError(f"`source_model` must return a SourceModel, not {_described(model)}")
        self._model, self.bin_weights = model, model.bin_weights
        if model.votes is not None:
            self.votes = votes = np.asarray(on_host(model.votes), float)
            if votes.shape != (bins,) or not (votes.min() >= 0 and 0 < votes.sum() < np.inf):
                raise FlowError(
                    "its source model's `votes` must be 0 or more, not all 0, and one a bin, "
                    f"shaped {(bins,)}; it has {_described(votes)}"
                )

    def weights(self, power: Array) -> Array:
        weights, shape = weights_of(self._model, power), power.shape
        fits = getattr(weights, "shape", None) in (shape, shape[1:], (1, *shape[1:]))
        if not fits or not 0 <= weights.min() <= weights.max() < np.inf:
            raise FlowError(
                f"its source model must give finite weights of 0 or more, shaped {shape} or "
                f"{shape[1:]}; it gave {_described(weights)}"
            )
        if weights.size < power.size:
            power = power.mean(axis=0, keepdims=True)
        # An update brings the weighted power to a mean of 1, so a factor would compound.
        next_level = (power.sum(axis=2) + TINY) / ((weights * power).sum(axis=2) + TINY)
        return cast(Array, weights * (next_level / np.clip(next_level, *LEVELS))[..., None])

    def cost(self, power: Array) -> Array | None:
        return self._model.cost(power)


def weights_of(model: SourceModel, power: Array) -> Array:
    """What `model` gives, which may be a torch tensor, as an array that lies where `power` does."""
    weights = model.weights(power)
    return weights if (array := from_tensor(weights)) is weights else on_device_of(power, array)


def _described(value: object) -> str:
    if isinstance(value, np.ndarray) and value.size:
        return f"{value.shape}, from {value.min():.3g} to {value.max():.3g}"
    return f"a {type(value).__name__}" if value is not None else "None"

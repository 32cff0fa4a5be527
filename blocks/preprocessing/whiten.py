"""Whitening (Bendermel 2017, eqs. 3.9 to 3.11)."""

from typing import Literal, Self

from pydantic import Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.separator import check_source_count
from flowbss.errors import FlowError
from flowbss.numerics.linalg import covariance, nearest_whitening, whitening_matrix
from flowbss.values.activity import Activity
from flowbss.values.signals import Signal, SignalOrSpectrogram


class Whiten(Block):
    """Make the channels uncorrelated and of unit variance; in a spectrogram, bin by bin.

    Given an Activity of its `talkers`, it keeps at most as many components as there are of those.
    """

    takes_gpu_arrays = True

    form: Literal["pca", "zca"] = Field(
        "pca",
        description="pca gives the principal components, strongest first; zca turns them back to "
        "lie as near the input's channels as they can.",
    )
    components: int | None = Field(
        None, ge=1, description="Keep only this many of the strongest; null keeps all."
    )
    at_most: bool = Field(False, description="Accept fewer channels than `components`.")

    @model_validator(mode="after")
    def _reduces_by_pca(self) -> Self:
        if self.form == "zca" and self.components:
            raise FlowError("cannot reduce the `components` with `form: zca`: use pca")
        return self

    def run(
        self, data: SignalOrSpectrogram, talkers: Activity | None = None
    ) -> SignalOrSpectrogram:
        if not self.at_most:
            check_source_count(self.components, data.channels)
        # A signal's variance is about its mean; a spectrogram's bins have none to speak of.
        mean = data.data.mean(axis=1, keepdims=True) if isinstance(data, Signal) else None
        covariances = covariance(data.data if mean is None else data.data - mean)
        whitening = nearest_whitening if self.form == "zca" else whitening_matrix
        return data.transform(
            whitening(covariances, talkers.sources if talkers else self.components)
        )

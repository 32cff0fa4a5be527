import numpy as np
from pydantic import Field
from scipy.optimize import linear_sum_assignment

from flowbss import Block, Separator, Signal, SourceModel, Spectrogram


class Amuse(Block):
    """Separate an instantaneous mixture by how its sources correlate with their own past."""

    lag: int = Field(1, ge=1, description="How many samples back to look.")

    def run(self, signal: Signal) -> Signal:
        x = signal.data  # (channels, samples)
        variances, axes = np.linalg.eigh(x @ x.T / signal.length)
        whitening = (axes / np.sqrt(variances)).T
        z = whitening @ x
        lagged = z[:, self.lag :] @ z[:, : -self.lag].T
        _, rotation = np.linalg.eigh(lagged + lagged.T)
        return signal.transform(rotation.T @ whitening)


class StudentT(SourceModel):
    def __init__(self, freedom):
        self.freedom = freedom

    def weights(self, power):  # (bins, sources, frames) -> (sources, frames)
        return (self.freedom + 2) / (self.freedom + 2 * power.mean(axis=0))

    def cost(self, power):  # optional: its slope is the weight
        return (self.freedom + 2) / 2 * np.log(self.freedom + 2 * power.mean(axis=0))


class StudentIva(Separator):
    """IVA in which each source's level has heavy tails."""

    freedom: float = Field(0.01, gt=0, description="Degrees of freedom: fewer is heavier.")

    def source_model(self, spectrogram, context):
        return StudentT(self.freedom)


class AlignByEnvelope(Block):
    """Order each bin to follow the envelopes of the bins below it."""

    memory: float = Field(0.98, ge=0, le=1, description="How much of them each bin passes on.")

    def run(self, spectrogram: Spectrogram) -> Spectrogram:
        power = np.abs(spectrogram.data) ** 2 + 1e-12  # (bins, sources, frames)
        shares = power / power.sum(axis=1, keepdims=True)
        shares -= shares.mean(axis=2, keepdims=True)
        orders, guide = [], shares[0]
        for share in shares:
            _, order = linear_sum_assignment(guide @ share.T, maximize=True)
            guide = self.memory * guide + share[order]
            orders.append(order)
        return spectrogram.permute(orders)

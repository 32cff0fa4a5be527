"""A statistical room, for scenes that need no simulator (Polack's model of reverberation)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.blocks.mixing.mixed import EarlyMs, Reverberant, mix_in_room
from flowbss.errors import FlowError, counted
from flowbss.numerics.memory import require_memory
from flowbss.values.signals import Signal

SPEED_OF_SOUND = 343.0  # m/s
LEAD = 16  # samples before the first arrival, which hold the ringing of a fractional delay


class DiffuseRoom(Block):
    """Mix as a line of microphones in a reverberant room would: a direct path, then decaying noise.

    The reverberation is drawn from the run's seed, independently for each microphone.
    """

    rt60: float = Field(0.3, gt=0, le=5, description="Seconds for the echoes to fall by 60 dB.")
    direct_db: float = Field(
        6, ge=-30, le=100, description="The energy of the direct path over that of the echoes."
    )
    angles: list[Annotated[float, Field(ge=-90, le=90)]] | None = Field(
        None, description="Of each source, in degrees from straight ahead; null spreads them out."
    )
    microphones: int | None = Field(None, ge=1, le=64, description="null is one a source.")
    spacing: float = Field(0.15, gt=0, le=10, description="Between microphones, in metres.")
    early_ms: EarlyMs = 50

    def run(self, sources: Signal, context: Context) -> Reverberant:
        angles = self.angles or np.linspace(-90, 90, 2 * sources.channels + 1)[1::2].tolist()
        if len(angles) != sources.channels:
            raise FlowError(f"has {len(angles)} angles for {counted(sources.channels, 'source')}")
        if self.rt60 * sources.rate < 1:
            raise FlowError(f"an `rt60` of {self.rt60:g} s is under one sample: raise it")
        positions = self.spacing * np.arange(self.microphones or sources.channels)
        delays = np.outer(positions, np.sin(np.radians(angles))) / SPEED_OF_SOUND * sources.rate
        delays += LEAD - delays.min(axis=0)
        lags = int(self.rt60 * sources.rate + delays.max()) + LEAD
        require_memory(48 * delays.size * lags, "making the responses")
        since = np.arange(lags) - delays[..., None]  # samples since the direct sound arrived
        direct = np.sinc(since) * np.cos(np.pi / 2 * np.clip(since / LEAD, -1, 1)) ** 2
        decay = np.where(since > 1, 10 ** (-3 * np.abs(since) / (self.rt60 * sources.rate)), 0)
        echoes = decay * context.rng.standard_normal(since.shape)
        echoes *= 10 ** (-self.direct_db / 20) / np.linalg.norm(echoes, axis=-1, keepdims=True)
        return mix_in_room(
            sources, direct + echoes, direct[..., : int(delays.max()) + LEAD + 1], self.early_ms
        )

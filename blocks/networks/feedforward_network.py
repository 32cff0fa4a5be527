"""Bell and Sejnowski's network for delayed mixtures (Bendermel 2017, section 4.2.1)."""

from flowbss.blocks.networks.network import Network, Rule
from flowbss.numerics import Array
from flowbss.values.systems import FirMatrix, LinearSystem


class FeedforwardNetwork(Network):
    """Separate short echoes with a causal filter from each channel to each output.

    Making an output independent of its own past counts as much as separating it, so the outputs
    come out whitened; `project_back` gives them their colour back. Each source should reach a
    microphone of its own first. `filters` are W_k in u(t) = sum of W_k x(t - k).
    """

    step_for_128_taps = 5e-4

    def rule(self) -> Rule:
        from flowbss.numerics.network_kernels import feedforward

        return feedforward

    def system(self, taps: Array, levels: Array) -> tuple[LinearSystem, FirMatrix]:
        filters = FirMatrix(taps / levels[:, None])
        return filters, filters

"""Independent component analysis in each bin, by an auxiliary function (Ono and Miyabe 2010).

It is the shared spatial update with the weights 1 / |y|, those of a Laplace density.
"""

from flowbss.authoring.context import Context
from flowbss.authoring.traits import Traits
from flowbss.blocks.frequency.separators.rule_switch import RuleSwitch
from flowbss.numerics.spatial import Laplace, SourceModel
from flowbss.values.signals import Spectrogram


class PerBinIca(RuleSwitch):
    """Separate each bin on its own. Their orders differ, so `align_permutations` follows.

    `natural_gradient`, `complex_fastica` and `davies` do the same by other rules.
    """

    takes_gpu_arrays = True
    gives = Traits(aligned=False, at_microphone=False)

    def source_model(self, spectrogram: Spectrogram, context: Context) -> SourceModel:
        return Laplace()

"""Time-frequency masking."""

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.traits import FINISHED
from flowbss.blocks.frequency.finishing.project_back import Reference
from flowbss.blocks.frequency.masks.shares import at_microphones, labels_of
from flowbss.errors import FlowError, counted
from flowbss.values.masks import Masks
from flowbss.values.ownership import sealed
from flowbss.values.signals import Spectrogram


class ApplyMasks(Block):
    """Give each source as a microphone's spectra times that source's mask.

    If the `spectrogram` holds sources at a microphone, as a `beamformer` gives them, each is
    multiplied by its own mask: that is a post-filter.
    """

    gives = FINISHED
    needs = FINISHED

    floor: float = Field(
        0, ge=0, le=1, description="The least gain. About 0.1 trades some leakage for less warble."
    )
    reference: Reference = None

    def run(self, spectrogram: Spectrogram, masks: Masks) -> Spectrogram:
        masks.check_fits(spectrogram)
        bins, _, frames = spectrogram.data.shape
        if not spectrogram.projected:
            observed = at_microphones(spectrogram, self.reference)[:, None]
        elif spectrogram.sources in (1, masks.sources):
            observed = spectrogram.data.reshape(bins, spectrogram.sources, -1, frames)
        else:
            raise FlowError(
                f"has {counted(masks.sources, 'mask')} for {spectrogram.sources} sources: give it "
                "the mixture, or one mask for each"
            )
        images = observed * masks.data.clip(min=self.floor)[:, :, None]
        sources = spectrogram.with_images(sealed(images))
        return sources.relabelled(**labels_of(masks, sources.channels_per_source))

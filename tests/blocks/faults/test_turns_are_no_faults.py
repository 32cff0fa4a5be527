import numpy as np
import pytest

from flowbss import Signal
from flowbss.blocks import AddNoise, Conversation, DemoSpeech, DiffuseRoom, MendFaults


@pytest.mark.parametrize("lead_db", [5, 7])
def test_talkers_who_are_each_louder_at_one_microphone_are_no_jump_in_gain(lead_db):
    talk = Conversation(duration=20)(DemoSpeech(duration=12)())
    images = DiffuseRoom().all_outputs(talk)["images"].data
    gains = 10 ** (lead_db * (np.eye(2) - 1) / 20)
    mixture = AddNoise(snr=40)(Signal((images * gains[..., None]).sum(axis=0), talk.rate))
    np.testing.assert_array_equal(MendFaults()(mixture).data, mixture.data)

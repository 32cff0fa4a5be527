import numpy as np

import flowbss
from flowbss import Graph, Signal
from flowbss.blocks import DemoSpeech, DiffuseRoom
from flowbss.recording import surveys
from flowbss.values.segments import Stretch

METHOD = """
inputs: {mixture: Signal}
blocks:
  voices: {graph: fast, in: mixture}
  where:  {type: locate, in: [mixture, voices], spacing: 0.15}
outputs: {sources: voices, directions: where}
"""


def test_directions_follow_the_sources_into_the_order_of_the_whole_recording(
    short_segments, monkeypatch
):
    """The excerpts come from the first 8 s, in which the quieter talker is the louder."""
    dry = np.tile(DemoSpeech(rate=8000, duration=8)().data, 3)
    dry[1, :64_000] *= 0.5
    dry[1, 64_000:] *= 2
    mixture = DiffuseRoom(rt60=0.15, angles=[-40, 20])(Signal(dry, 8000))
    excerpts = mixture.with_data(mixture.data[:, :48_000]), [Stretch(0, 6, 0)]
    monkeypatch.setattr(surveys, "excerpts_of", lambda *_: excerpts)
    result = flowbss.separate_array(mixture.data, 8000, method=Graph.from_yaml(METHOD))
    np.testing.assert_allclose(result["directions"]["azimuth"], [110, 50], atol=1)

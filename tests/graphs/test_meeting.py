from flowbss import Graph
from flowbss.blocks import ReadActivity


def test_the_meeting_example_separates_its_talkers_and_saves_their_true_turns():
    result = Graph.load("meeting").set("duration", 12).set("voices.rate", 8000).run()
    assert result["scores"]["sdr_gain"].min() > 10
    assert ReadActivity(path="truth.rttm")().names == ("cori", "john", "ljspeech")

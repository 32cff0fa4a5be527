import pytest

from flowbss import Graph
from flowbss.blocks import DiarisationError, ReadActivity


def test_the_meeting_example_separates_its_talkers_and_saves_who_spoke_when():
    result = Graph.load("meeting").set("duration", 15).run()
    assert result["sources"].sources == 3
    assert result["scores"]["sdr_gain"].min() > 10
    assert (error := result["diarisation"].means["der"]) < 12
    found, true = (ReadActivity(path=f"{name}.rttm")() for name in ("activity", "truth"))
    assert DiarisationError()(found, true).means["der"] == pytest.approx(error, abs=0.1)

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from flowbss import FlowError, Signal
from flowbss.blocks import ReadTable, WriteTable

SAMPLES = np.random.default_rng(0).normal(size=(3, 50))
SIGNAL = Signal(SAMPLES, 128, names=("=1+1", 'lead "I", µV', "-Cz"))


@pytest.mark.parametrize("path", ["out.csv", "out.tsv", "out.txt"])
def test_text_reads_back_as_the_same_signal(path):
    WriteTable(path=path)(SIGNAL)
    again = ReadTable(path=path)()
    assert_array_equal(again.data, SAMPLES)
    assert (again.names, again.rate) == (SIGNAL.names, 128)


def test_names_stay_text_in_a_spreadsheet():
    WriteTable(path="out.csv")(SIGNAL)
    assert Path("out.csv").read_text("utf-8-sig").startswith('"time_s","\'=1+1",')


def test_sources_are_numbered_as_their_audio_files_are():
    WriteTable(path="out.csv")(Signal(SAMPLES, 128, projected=True))
    assert ReadTable(path="out.csv")().names == ("source_1", "source_2", "source_3")


def test_an_array_has_a_row_for_each_sample():
    WriteTable(path="out.npy")(SIGNAL)
    assert_array_equal(np.load("out.npy"), SAMPLES.T)


def test_an_unknown_format_is_refused_at_once():
    with pytest.raises(FlowError, match=r"end it in `\.csv`"):
        WriteTable(path="out.xlsx")

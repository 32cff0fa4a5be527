import pytest

from flowbss.io.tables.spreadsheet import as_text


@pytest.mark.parametrize("cell", ["=1+1", "+x", "-Fp1", "@A1", "\tx", " =A1"])
def test_what_would_run_as_a_formula_is_quoted(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["Fp1-F7", "", "a=b"])
def test_other_text_is_left_alone(cell):
    assert as_text(cell) == cell

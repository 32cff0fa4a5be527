"""The example notebook, run in a kernel as its reader would."""

import re

import nbformat
from nbclient import NotebookClient

from helpers import ROOT


def test_it_is_stored_without_outputs_and_runs_to_a_table_of_good_scores(tmp_path, monkeypatch):
    for name in ("TMPDIR", "IPYTHONDIR", "JUPYTER_DATA_DIR"):  # not a kernel of the user's own
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(ROOT / "docs" / "research.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)

    NotebookClient(notebook, timeout=300).execute()
    spectrogram, sources, plot, table, latex = (cell.outputs[-1] for cell in cells[1:])
    assert "data:image/png" in spectrogram.data["text/html"]
    assert sources.data["text/html"].count("<audio") == 2
    assert "image/png" in plot.data
    assert "student_iva(freedom=0.01)" in table.data["text/html"]
    assert r"iva & SDR gain (dB) & STOI \\" in latex.text
    gain, stoi = map(float, re.findall(r"\\mathbf\{(.*?)\}", latex.text))
    assert gain > 10
    assert stoi > 0.9

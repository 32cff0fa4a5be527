"""The manual's commands and code, run as a reader would."""

import re
import shlex
from pathlib import Path

import pytest
import soundfile as sf

from flowbss import Graph
from helpers import ROOT, room_scene

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """(language, text) of each fenced block."""
    return re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.filterwarnings("ignore:.*had not converged")
@pytest.mark.parametrize(
    ("page", "graph_file"),
    [("README.md", "mine.yaml"), ("docs/tutorial.md", "echoes.yaml"), ("docs/python.md", None)],
)
def test_a_page_runs_from_top_to_bottom(cli, page, graph_file):
    Path("demo").mkdir()
    sf.write("party.wav", room_scene()["mixture"].data.T, 8000)
    if graph_file is None:  # the other pages make their own recording
        Path("party.wav").rename("demo/mixture.wav")
    names = {}
    for language, text in examples(page):
        if language == "yaml":
            Path(graph_file).write_text(text)
        elif language == "python":
            exec(text, names)
        else:
            for line in text.splitlines():
                program, *arguments = shlex.split(line.removeprefix("uv run "), comments=True)
                assert (program, cli(*arguments).status) == ("flowbss", 0), line
    assert "flowbss" in names
    if graph_file == "mine.yaml":
        assert cli("separate", "party.wav", "-o", "mine", "--method", graph_file).status == 0


def test_the_graph_in_the_file_reference_is_valid():
    (text,) = (text for language, text in examples("docs/graph-files.md") if language == "yaml")
    blocks = {task.name: task.block for task in Graph.from_yaml(text).validate().tasks}
    assert (blocks["found.ica"].type_name, blocks["found.ica"].update) == ("auxiva", "iss")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]

import re
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowbss import Graph
from flowbss.views.drawing import diagram_of, level_of, to_dot, to_mermaid, to_svg
from flowbss.views.drawing.svg import lay_out, panels_of
from flowbss.wiring.graph_file import loads, shipped_graphs
from flowbss.wiring.validation import examine

SVG = "{http://www.w3.org/2000/svg}"
BRANCHED = """\
inputs: {mixture: Signal}
blocks:
  end:  {type: switch, in: mixture, enabled: true}
  node:
    graph: {inputs: {x: Signal}, blocks: {zero: {type: center, in: x}}, outputs: {y: zero}}
    in: end.enabled
  join: {type: merge, in: [node.y, end.disabled]}
outputs: {sources: join}
"""


def texts(svg, kind):
    root = ElementTree.fromstring(svg)
    return [text.text for text in root.iter(f"{SVG}text") if text.get("class") == kind]


def check_layout(sheet):
    spots = [*sheet.boxes.values(), *(spot for _, spot in sheet.labels)]
    for spot in spots:
        assert -1e-6 <= spot.x - spot.width / 2 <= sheet.width - spot.width + 1e-6
        assert 0 <= spot.y <= sheet.height - spot.height
    for a, b in combinations(spots, 2):
        apart = abs(a.x - b.x) >= (a.width + b.width) / 2
        assert apart or a.y + a.height <= b.y or b.y + b.height <= a.y
    for wire in sheet.wires:  # each straight run goes down, and through no box
        heights = [float(y) for y in re.findall(r"[M ]-?[\d.]+ ([\d.]+)(?=V|$)", wire.path)]
        assert heights == sorted(heights)
        for x, top, bottom in re.findall(r"([\d.]+) ([\d.]+)V([\d.]+)", wire.path):
            for spot in spots:
                across = abs(float(x) - spot.x) < spot.width / 2
                assert not (across and float(top) < spot.y + spot.height / 2 < float(bottom))


@pytest.mark.parametrize("name", ["auto", "demo", "kim_park_figure_5", "thesis_figure_5_3"])
def test_every_block_is_drawn_and_nothing_overlaps(name):
    graph = Graph.load(name)
    plan, diagram = graph.validate(), diagram_of(graph)
    expected = [task.name for task in plan.tasks] + list(plan.subgraphs)
    assert sorted(texts(to_svg(diagram), "name")) == sorted(n.split(".")[-1] for n in expected)
    panels = panels_of(diagram)
    for panel in panels:
        check_layout(panel.sheet)
    for a, b in combinations(panels, 2):
        assert a.left != b.left or a.top + a.height <= b.top


def test_auto_fits_a_screen_and_shows_the_parameters_that_were_written():
    svg = to_svg(diagram_of(Graph.load("auto").set("iterations", 17)))
    root = ElementTree.fromstring(svg)
    assert float(root.get("width")) < 1600
    assert float(root.get("height")) < 1100
    assert "iterations: 17" in texts(svg, "setting")
    assert not any("null" in text or "$" in text for text in texts(svg, "setting"))


def test_a_graph_with_faults_is_drawn_with_each_on_its_block():
    text = """\
blocks:
  a: {type: demo_speech, count: many}
  b: {type: centre, in: [a, c]}
  c: {type: center, in: b}
  d: {graph: fast, in: a.nothing, ica.iterations: -1}
  e: 3
  f: {type: gain, in: a}
outputs: {x: gone, y: f}
"""
    graph = loads(text, "g.yaml", Path())
    plan, faults = examine(graph)
    diagram = level_of(graph, plan, faults)
    assert [box.name for box in diagram.boxes if box.faults] == [*"abde"]
    assert "did you mean `center`?" in "".join(diagram.boxes[1].faults)
    assert texts(to_svg(diagram), "name") == [*"abcdef"]
    check_layout(lay_out(diagram))
    assert [box.key for box in level_of(graph, plan, faults, "d").boxes if box.faults] == ["d.ica"]


@settings(max_examples=25)
@given(st.lists(st.sets(st.integers(0, 99), max_size=3), max_size=10))
def test_any_wiring_is_laid_out_without_overlap(feeders):
    lines = ["blocks:", "  b0: {type: demo_speech}"]
    for n, picks in enumerate(feeders, 1):
        wires = ", ".join(f"b{pick % n}" for pick in picks)
        lines.append(f"  b{n}: {{type: {f'merge, in: [{wires}]' if picks else 'demo_speech'}}}")
    check_layout(lay_out(diagram_of(Graph.from_yaml("\n".join(lines)))))


def test_branches_are_named_and_each_runs_straight_down():
    text = """\
inputs: {x: Signal}
blocks:
  fork: {type: switch, in: x, enabled: true}
  a1: {type: center, in: fork.enabled}
  a2: {type: gain, in: a1, db: -3}
  b1: {type: center, in: fork.disabled}
  b2: {type: center, in: b1}
  join: {type: merge, in: [a2, b2]}
"""
    sheet = lay_out(diagram_of(Graph.from_yaml(text)))
    assert [arrow.label for arrow, _ in sheet.labels] == ["enabled", "disabled"]
    x = {box.name: round(spot.x) for box, spot in sheet.boxes.items()}
    assert x["a1"] == x["a2"] != x["b1"] == x["b2"]


def test_times_add_up_in_a_subgraph_and_one_that_did_not_run_stays_shut():
    graph = Graph.from_yaml(BRANCHED)
    ran = to_svg(diagram_of(graph, seconds={"end": 0.02, "node.zero": 1.5, "join": 0}))
    assert texts(ran, "time") == ["20 ms", "1.5 s", "<1 ms", "1.5 s"]
    skipped = to_svg(diagram_of(graph, seconds={"end": 0.02, "join": 0}))
    assert texts(skipped, "name") == ["end", "node", "join"]
    assert "node: graph (did not run)" in skipped


def test_mermaid():
    assert to_mermaid(diagram_of(Graph.from_yaml(BRANCHED), depth=0)).splitlines() == [
        "flowchart TD",
        '  n0(["mixture"])',
        '  n1["end<br>switch"]',
        '  n2[["node<br>graph"]]',
        '  n3["join<br>merge"]',
        '  n4(["sources"])',
        "  n0 --> n1",
        '  n1 -.->|"enabled"| n2',
        '  n2 -->|"y"| n3',
        '  n1 -.->|"disabled"| n3',
        "  n3 --> n4",
    ]


def test_dot_leads_wires_to_the_ports_inside_a_cluster():
    dot = to_dot(diagram_of(Graph.from_yaml(BRANCHED)))
    names = dict(re.findall(r'(n\d+) \[label="(\w+)', dot.partition(" -> ")[0]))
    edges = {f"{names[a]}>{names[b]}" for a, b in re.findall(r"(n\d+) -> (n\d+)", dot)}
    assert edges == {
        "mixture>end",
        "end>x",
        "x>zero",
        "zero>y",
        "y>join",
        "end>join",
        "join>sources",
    }
    assert re.search(r'subgraph cluster_n2 \{[^}]*"zero\\ncenter"[^}]*\}', dot)


def test_a_file_name_stays_text():
    name = '<b>"a" & \\'
    Path(f"{name}.yaml").write_text(shipped_graphs()["fast"].read_text())
    graph = Graph.from_yaml(
        f"inputs: {{x: Signal}}\nblocks: {{s: {{graph: '{name}.yaml', in: x}}}}"
    )
    diagram = diagram_of(graph)
    assert texts(to_svg(diagram), "kind")[0] == name
    assert '["s - #60;b#62;#34;a#34; #38; #92;"]' in to_mermaid(diagram)
    assert r'label="s\n<b>\"a\" & \\";' in to_dot(diagram)


def test_the_command_picks_the_format_from_the_file(cli):
    assert cli("draw", "fast", "--swap", "ica=auxiva", "-o", "new/g.svg").status == 0
    assert "auxiva" in texts(Path("new/g.svg").read_text(), "kind")
    cli("draw", "fast", "-o", "g.mmd")
    assert Path("g.mmd").read_text() == cli("draw", "fast", "--format", "mermaid").out
    assert "cluster" not in cli("draw", "demo", "--format", "dot", "--depth", "0").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "g.png"], "end it in `.svg`"),
        (["--format", "mermade"], "did you mean `mermaid`?"),
        (["--format", "dot", "-o", "g.yaml"], "is an input"),
        (["--set", "end.enabled=3"], "`enabled` must be"),
    ],
)
def test_the_command_refuses(cli, arguments, message):
    Path("g.yaml").write_text(BRANCHED)
    status, _, err = cli("draw", "g.yaml", *arguments)
    assert (status, Path("g.yaml").read_text()) == (2, BRANCHED)
    assert message in err

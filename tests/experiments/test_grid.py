from pathlib import Path

import pytest

from flowbss import FlowError, Graph, GraphError
from flowbss.authoring import catalogue
from flowbss.experiments import sweep

SECTION = """\
sweep:
  average: [talkers]
  axes:
    rule, room:
      fixed, dry: {a: 2}
      fixed, live: {a: 3}
      variable, dry: {a: 5}
    talkers:
      first: {b: 1}
      second: {b: 3}
  seeds: 2
  figures: [value]
  stats: [mean, min, max]
"""


def with_section(section):
    Path("swept.yaml").write_text(Path("graph.yaml").read_text() + section)
    return "swept.yaml"


def values(results):
    return [row.figures["scores.value"] for row in results.rows]


def test_axes_multiply_and_paired_values_do_not(graph):
    assert values(sweep(graph, {"a": [1, 2], "probe.b": [10, 100]})) == [10, 100, 20, 200]
    assert values(sweep(graph, {"a, b": [(1, 10), (2, 100)]})) == [10, 200]


def test_a_row_is_what_a_run_with_that_seed_gives(graph):
    rows = sweep(graph, seeds=[3, 7]).rows
    expected = [graph.run(seed=seed)["scores"].means["noise"] for seed in (3, 7)]
    assert [row.figures["scores.noise"] for row in rows] == expected
    assert expected[0] != expected[1]


def test_named_cases_and_an_averaged_axis(graph):
    assert sweep(with_section(SECTION)).table.cells() == [
        ["rule", "room", "runs", "value"],
        ["fixed", "dry", "4", "4.00 (2.00 to 6.00)"],
        ["fixed", "live", "4", "6.00 (3.00 to 9.00)"],
        ["variable", "dry", "4", "10.00 (5.00 to 15.00)"],
    ]


def test_options_pick_among_cases_or_take_their_place(graph):
    name = with_section(SECTION)
    assert values(sweep(name, {"room": ["dry"], "talkers": ["second"]}, seeds=1)) == [6, 15]
    assert values(sweep(name, {"b": [10]}, seeds=1)) == [20, 30, 50]
    with pytest.raises(FlowError, match="paired in `rule, room`"):
        sweep(name, {"room": ["wet"]})


def test_the_section_survives_saving(graph):
    loaded = Graph.load(with_section(SECTION))
    again = Graph.from_yaml(loaded.set("a", 1).to_yaml())
    assert again == loaded != graph
    assert sweep(again).rows == sweep(loaded).rows


def test_validate_gives_every_fault_its_line(graph, cli):
    section = """\
sweep:
  axes:
    probe.c: [1, 2]
    a: [1, fast]
    b: 3
    x, y: [[1, 2], [3]]
    case:
      one:
        prob.a: 1
    twice: [1, 1]
    seed: [1, 2]
  seeds: 0
  average: [cases]
  stats: [mode]
  baseline: {a: 7}
  figure: [value]
"""
    status, _, err = cli("validate", with_section(section))
    expected = {
        7: "has no parameter `c`",
        8: "not 'fast'",
        9: "needs a list",
        10: "2 values at a time",
        13: "did you mean `probe`",
        14: "twice",
        15: "cannot be called `seed`",
        16: "`seeds` must be",
        17: "did you mean `case`",
        18: "no statistic `mode`",
        19: "baseline `7` is not among",
        20: "did you mean `figures`",
    }
    assert status == 2
    for line, (number, words) in zip(err.splitlines(), expected.items(), strict=True):
        assert line.startswith(f"error: swept.yaml:{number}: ")
        assert words in line


def test_a_wrong_case_stops_the_sweep_before_any_run(graph, runs):
    with pytest.raises(GraphError, match="'last'"):
        sweep(graph, {"a": [1, 2, "last"]})
    assert not runs()


def test_sinks_do_not_run():
    graph = Graph.from_yaml("""
blocks:
  voices: {type: demo_speech, duration: 0.5}
  score: {type: bss_eval, in: [voices, voices], taps: 1}
  save: {type: write_audio, in: voices, path: voices.wav}
outputs: {scores: score}
""")
    (row,) = sweep(graph.set("save.path", str(Path("voices.wav").absolute()))).rows
    assert row.figures["scores.sdr"] > 100
    assert not Path("voices.wav").exists()


def test_an_axis_takes_classes_and_blocks(graph):
    probe = catalogue.find("probe")
    axes = {"probe": [probe, probe(a=5)], "b": [1, 2]}
    results = sweep(graph, axes, figures="value", baseline={"probe": probe}, output="out")
    assert [[line[0], line[3]] for line in results.table.cells()[1:]] == [
        ["probe", "1.00"],
        ["probe", "2.00"],
        ["probe(a=5.0)", "5.00"],
        ["probe(a=5.0)", "10.00"],
    ]
    methods = {"method": {"old": {"method": graph}, "new": {"method": graph.set("a", 3)}}}
    assert [row["value"] for row in sweep(graph, methods).records()] == [1, 3]

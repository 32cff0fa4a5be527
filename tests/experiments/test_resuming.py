from pathlib import Path

import pytest

import flowbss
from flowbss import FlowError, Graph
from flowbss.experiments import digests, sweep
from flowbss.experiments.digests import path_digest


def reused(graph, axes=None, **more):
    return [row.reused for row in sweep(graph, axes, output="out", **more).rows]


def edit(path, old, new):
    Path(path).write_text(Path(path).read_text().replace(old, new))


def test_only_new_and_failed_runs_are_done_again(graph, runs):
    assert reused(graph, {"a": [1, -1]}) == [False, False]
    assert reused(graph, {"a": [2, 1, -1]}) == [False, True, False]
    assert [run[0] for run in runs()] == [1, -1, 2, -1]


def test_a_changed_subgraph_or_input_is_stale_but_a_comment_is_not(graph):
    Path("offset.txt").write_text("10")
    outer = Graph.from_yaml(
        "blocks: {inner: {graph: graph.yaml, probe.offset: offset.txt}}\noutputs: {scores: inner}"
    )
    assert reused(outer) == [False]
    edit("graph.yaml", "blocks:", "blocks: # just one")
    assert reused(outer) == [True]
    edit("graph.yaml", "b: 1", "b: 2")
    assert reused(outer) == [False]
    Path("offset.txt").write_text("20")
    assert sweep(outer, output="out").rows[0].figures["scores.value"] == 22


def test_a_changed_plug_in_or_flowbss_is_stale(graph, monkeypatch):
    assert reused(graph) + reused(graph) == [False, True]
    edit("probe.py", "+ offset", "- offset")
    assert reused(graph) == [False]
    monkeypatch.setattr(flowbss, "__version__", "99")
    digests.flowbss_digest.cache_clear()
    try:
        assert reused(graph) == [False]
    finally:
        digests.flowbss_digest.cache_clear()


def test_a_row_cut_short_is_done_again(graph):
    reused(graph, seeds=2)
    saved = Path("out/rows.jsonl")
    saved.write_bytes(saved.read_bytes()[:-20])
    assert reused(graph, seeds=2) + reused(graph, seeds=2) == [True, False, True, True]


@pytest.mark.parametrize(
    ("header", "message"),
    [('{"format": "flowbss rows", "version": 2}', "version 2"), ("[1]", "does not hold")],
)
def test_another_format_is_refused_and_left_alone(graph, header, message):
    Path("rows.jsonl").write_text(header)
    with pytest.raises(FlowError, match=message):
        sweep(graph, output=".")
    assert Path("rows.jsonl").read_text() == header


def test_a_folders_digest_follows_its_list_of_files(tmp_path):
    before = path_digest(tmp_path)
    (tmp_path / "another.wav").touch()
    assert path_digest(tmp_path) not in (before, "")

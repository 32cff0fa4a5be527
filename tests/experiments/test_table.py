import csv
import io
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from flowbss import FlowWarning, Graph
from flowbss.experiments import save_chart, sweep, to_latex, to_markdown
from flowbss.experiments.chart import draw_chart


def noise(results, *shape):
    return np.reshape([row.figures["scores.noise"] for row in results.rows], shape)


def interval(line):
    difference = line.figures["noise"].difference
    return difference.mean - difference.margin, difference.mean + difference.margin


def test_spread_and_paired_interval_agree_with_scipy(graph):
    results = sweep(graph, {"b": [1, 2]}, seeds=6, baseline={"b": 1})
    (base, other), (first, second) = noise(results, 2, 6), results.table.lines
    assert second.figures["noise"].mean == pytest.approx(other.mean())
    assert second.figures["noise"].sd == pytest.approx(stats.tstd(other))
    assert interval(second) == pytest.approx(stats.ttest_rel(other, base).confidence_interval())
    assert first.figures["noise"].difference is None


def test_each_averaged_case_counts_once_in_an_interval(graph):
    axes = {"a": [1, 3], "b": [1, 2, 5]}
    results = sweep(graph, axes, seeds=4, average="b", baseline={"a": 1})
    difference = results.table.lines[1].figures["value"].difference
    low, high = stats.ttest_rel([3, 6, 15], [1, 2, 5]).confidence_interval()
    assert (difference.pairs, difference.margin) == (3, pytest.approx((high - low) / 2))


def test_a_line_is_compared_with_the_baseline_that_shares_its_other_labels(graph):
    table = sweep(graph, {"a": [1, 3], "b": [1, 10]}, baseline={"a": 1}, figures="value").table
    assert [line[-1] for line in table.cells()] == ["value vs 1", "-", "-", "+2.00", "+20.00"]


def test_a_failed_run_is_counted_and_enters_no_figure(graph):
    results = sweep(graph, {"a": [-1, 2, 4], "b": [1, 0]}, average="a", figures="value")
    assert results.table.cells()[1] == ["1", "3 (1 failed)", "3.00 ± 1.41"]
    assert "`a` is negative" in results._repr_html_()


def test_a_range_stands_beside_its_mean(graph):
    def table(*stats):
        return sweep(graph, {"b": [-3, -1]}, average="b", figures="value", stats=list(stats)).table

    whole = table("mean", "min", "max")
    assert whole.cells() == [["runs", "value"], ["2", "-2.00 (-3.00 to -1.00)"]]
    assert "$-2$ ($-3$ to $-1$)" in to_latex(whole)
    assert table("mean", "max").cells() == [["runs", "value", "value max"], ["2", "-2.00", "-1.00"]]


def test_a_bug_in_a_plug_in_is_given_with_its_line(graph):
    Path("offset.txt").write_text("five")
    refused, broken = sweep(graph, {"a": [-1, 1], "probe.offset": ["offset.txt"]}).failed
    lines = Path("probe.py").read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "offset = float(" in line)
    assert broken.error.startswith("ValueError: ")
    assert broken.error.endswith(f"(probe.py, line {number})")
    assert refused.error.endswith("`a` is negative")


def test_a_misspelt_figure_costs_no_runs(graph):
    with pytest.warns(FlowWarning, match="did you mean `value`"):
        assert sweep(graph, figures="valu").table.figures == ["value", "noise"]


def test_a_figure_that_outputs_share_is_shown_for_each(graph):
    both = Graph.from_yaml(
        "blocks: {one: {type: probe, a: 1}, two: {type: probe, a: 2}}\n"
        "outputs: {first: one, second: two}"
    )
    assert sweep(both, figures="value").table.cells() == [
        ["runs", "first.value", "second.value"],
        ["1", "1.00", "2.00"],
    ]
    assert sweep(both, figures="second.value").table.figures == ["second.value"]
    with pytest.warns(FlowWarning, match="did you mean `value`"):
        assert len(sweep(both, figures="valu").table.figures) == 4


def test_labels_stay_text_everywhere(graph):
    label = r"=a|<b>_$\x$&"
    results = sweep(graph, {"case": {label: {"b": -2}, "my_own": {}}}, figures="value")
    first = next(csv.DictReader(io.StringIO(results.to_csv())))
    assert (first["case"], first["value"]) == (f"'{label}", "-2.0")
    assert to_markdown(results.table).splitlines()[1:] == [
        "| --- | --: | --: |",
        r"| =a\|\<b\>\_\$\\x\$\& | 1 | -2.00 |",
        "| my_own | 1 | 1.00 |",
    ]
    escaped = r"=a\textbar{}\textless{}b\textgreater{}\_\$\textbackslash{}x\$\& & $-2$ \\"
    assert escaped in to_latex(results.table).splitlines()
    save_chart(results.table, "chart.svg")  # as maths, the label would not parse
    assert Path("chart.svg").read_text().count("<svg") == 1


def test_a_label_in_the_legend_is_nearest_to_its_own_marker(graph):
    chart = draw_chart(sweep(graph, {"a": [1, 2], "b": [1, 10]}, figures="value").table)
    chart.draw_without_rendering()
    (legend,) = chart.legends
    own, other = (dot.get_window_extent() for dot in legend.legend_handles)
    label = legend.texts[0].get_window_extent()
    assert 2 * (label.x0 - own.intervalx.mean()) < other.intervalx.mean() - label.x1


def test_the_chart_puts_each_mean_beside_its_label(graph):
    table = sweep(graph, {"a": [1, 2], "b": [1, 10]}, figures="value").table
    (axes,) = draw_chart(table).axes
    dots = [line for line in axes.lines if line.get_marker() != "None"]
    assert [list(line.get_xdata()) for line in dots] == [[1, 2], [10, 20]]
    assert [np.round(line.get_ydata()).tolist() for line in dots] == [[0, 1], [0, 1]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["1", "2"]

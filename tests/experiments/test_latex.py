from dataclasses import replace

from flowbss import Quantity
from flowbss.experiments import Table, sweep, to_latex
from flowbss.experiments.table import Difference, Line, Summary

QUANTITIES = {
    "sdr": Quantity("sdr", "SDR", "dB", "highest"),
    "der": Quantity("der", "DER", "%", "lowest"),
}


def line(rt60, method, sdr, der):
    figures = {
        name: Summary(mean, abs(mean) / 4, mean, mean, Difference(mean, 0.5, 9), mean)
        for name, mean in (("sdr", sdr), ("der", der))
    }
    return Line({"rt60": rt60, "method": method}, 9, 0, figures)


TABLE = Table(
    ["rt60", "method"],
    ["sdr", "der"],
    ["mean", "sd"],
    {},
    [
        line("0.2", "a", 12.3456, 0.02),
        line("0.2", "b", 12.3461, 0.004),
        line("0.6", "a", -0.004, 0.08),
        line("0.6", "b", 0.5, 0.04),
    ],
    QUANTITIES,
    ["method"],
)


def test_it_has_units_one_precision_a_column_and_the_best_method_in_bold():
    assert to_latex(TABLE).splitlines()[2:-1] == [
        r"rt60 & method & SDR (dB) & DER (\%) \\",
        r"\midrule",
        r"0.2 & a & $12.35 \pm 3.09$ & $0.0200 \pm 0.0050$ \\",
        r"0.2 & b & $12.35 \pm 3.09$ & $\mathbf{0.0040} \pm 0.0010$ \\",
        r"0.6 & a & $0.00 \pm 0.00$ & $0.0800 \pm 0.0200$ \\",
        r"0.6 & b & $\mathbf{0.50} \pm 0.12$ & $\mathbf{0.0400} \pm 0.0100$ \\",
        r"\bottomrule",
        r"\multicolumn{4}{l}{\footnotesize Mean $\pm$ standard deviation of 9 runs.} \\",
        r"\multicolumn{4}{l}{\footnotesize The best for each rt60 is in bold.} \\",
    ]


def test_differences_failures_and_tiny_numbers_are_spelt_out():
    lines = [replace(line("0.2", "a", 1, 2e-9), failed=1), line("0.2", "b", 2.5, 0)]
    written = to_latex(replace(TABLE, lines=lines, baseline={"method": "a"}))
    for part in (
        "SDR vs a (dB)",
        r"$+2.50 \pm 0.50$",
        "9 (1 failed)",
        r"2.00 \cdot 10^{-9}",
        r"95\%",
    ):
        assert part in written


def test_the_median_stands_in_the_means_place_or_beside_it(graph):
    def table(*stats):
        return sweep(graph, {"b": [1, 2, 9]}, average="b", figures="value", stats=list(stats)).table

    alone = table("median", "min", "max")
    assert alone.cells()[1] == ["3", "2.00 (1.00 to 9.00)"]
    assert "Median (minimum to maximum) of 3 runs." in to_latex(alone)
    assert table("mean", "median").cells() == [
        ["runs", "value", "value median"],
        ["3", "4.00", "2.00"],
    ]

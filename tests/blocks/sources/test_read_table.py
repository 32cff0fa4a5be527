from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from flowbss import FlowError
from flowbss.blocks import ReadTable
from flowbss.errors import FlowWarning

SAMPLES = np.random.default_rng(0).normal(0, 20, (3, 30)).round(2)
LONG = np.tile(SAMPLES, 70)
NAMES = ("Fp1 (µV)", "T3", "Cz")
SECONDS = [f"{n / 250:.3f}" for n in range(30)]


def table(delimiter=",", header=("time", *NAMES), times=SECONDS, cell="{:.2f}", samples=SAMPLES):
    rows = [[t, *map(cell.format, row)] for t, row in zip(times, samples.T, strict=True)]
    return "".join(delimiter.join(row) + "\n" for row in [header, *rows] if row)


def with_line(number, line):
    lines = table().splitlines()
    lines[number - 1] = line
    return "\n".join(lines)


def read(text, encoding="utf-8", **parameters):
    Path("table.csv").write_bytes(text.encode(encoding))
    return ReadTable(path="table.csv", **parameters)()


NAMED = {
    "commas": table(),
    "tabs": table("\t"),
    "bars": table("|"),
    "spaces after commas": table(", "),
    "decimal commas": table(";").replace(".", ","),
    "tabs and decimal commas": table("\t").replace(".", ","),
    "quoted": table(cell='"{:.2f}"'),
    "title": "Patient 12, session 3\n\n" + table(),
    "long title": "A, b, c, d, e, f\n" + table(),
    "padded title": "Recording,,,\nRate,250,,\n" + table(),
    "units": table().replace("Cz\n", "Cz\ns,mV,mV,mV\n"),
    "blank rows": table().replace("\n", "\n\n,,,\n", 5),
    "crlf": table().replace("\n", "\r\n"),
    "trailing delimiter": table().replace("\n", ",\n"),
    "minus signs": table().replace("-", "\N{MINUS SIGN}"),
    "comment": "# " + table("  ", header=("time", *(f'"{name}"' for name in NAMES))),
    "units of time": table(times=[str(4 * n) for n in range(30)]).replace(
        "Cz\n", "Cz\nms,µV,mV,V\n"
    ),
    "a unit for time alone": table(times=[f"{4 * n}.5" for n in range(30)]).replace(
        "Cz\n", "Cz\n[ms],,,\n"
    ),
    "milliseconds": table(header=("Time (ms)", *NAMES), times=[str(4 * n) for n in range(30)]),
    "unknown word for time": table(header=("tiempo", *NAMES)),
    "times of day": table(times=[f"09:59:0{t}" for t in SECONDS]),
    "local dates": table(times=[f"01/03/2024 09:59:0{t}" for t in SECONDS]),
    "over midnight": table(times=["23:59:59.996", *(f"00:00:0{t}" for t in SECONDS[:-1])]),
    "twelve hours": table(times=["12:59:59.996 PM", *(f"1:00:0{t} PM" for t in SECONDS[:-1])]),
    "physionet": table(
        header=[f"'{name}'" for name in ("Elapsed time", *NAMES)],
        times=[f"'0:0{t}'" for t in SECONDS],
    ).replace("Cz'\n", "Cz'\n'hh:mm:ss.mmm','mV','mV','mV'\n"),
    "iso dates": table(times=[f"2024-03-01T09:59:0{t}Z" for t in SECONDS]),
}
BARE = {
    "commas": table(header=None),
    "decimal commas": table(";", header=None).replace(".", ","),
    "aligned": table(" ", header=None, cell="{:10.2f}"),
    "exponents": table(" ", header=None, cell="{:.18e}"),
    "title": "Recording 7 of 9, at rest\n" + table(" ", header=None),
}


@pytest.mark.parametrize(
    ("text", "names"),
    [pytest.param(text, NAMES, id=name) for name, text in NAMED.items()]
    + [pytest.param(text, (), id=f"{name}, no header") for name, text in BARE.items()],
)
def test_every_dialect_gives_the_clean_result(text, names):
    signal = read(text)
    assert_array_equal(signal.data, SAMPLES)
    assert (signal.names, signal.rate) == (names, 250)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert read(table(), encoding).names == NAMES


def test_a_header_of_numbers_is_not_a_sample():
    signal = read(table(header=("time", "1", "2", "3")))
    assert_array_equal(signal.data, SAMPLES)


@pytest.mark.parametrize("rate", [128, 75, 360, 0.4])
def test_rounded_times_give_the_exact_rate(rate):
    times = [f"{n / rate:.3f}" for n in range(900)]
    text = table(header=("time" + "_s" * (rate < 1), *NAMES), times=times, samples=LONG[:, :900])
    assert read(text).rate == pytest.approx(rate)


def test_channels_count_without_the_time_and_skip_faulty_columns():
    signal = read(with_line(9, "0.028,1,n/a,3"), channels=["Cz", 0])
    assert signal.names == ("Cz", "Fp1 (µV)")
    assert list(signal.data[:, 7]) == [3, 1]


def test_a_counter_is_not_a_sensor():
    with pytest.warns(FlowWarning, match="left out column 0 of table.csv, which runs one way"):
        assert read(table(header=None, times=[str(n) for n in range(30)]), rate=5).channels == 3
    text = table(header=("index", "t", *NAMES), times=[f"{n},{t}" for n, t in enumerate(SECONDS)])
    with pytest.warns(FlowWarning, match="left out `index`"):
        assert (read(text).names, read(text).rate) == (NAMES, 250)
    assert list(read(text, channels=["index", "T3"]).data[0]) == list(range(30))


ROWS = np.arange(900)


@pytest.mark.parametrize(
    "counts",
    [
        ROWS % 256,
        ROWS % 4,
        (ROWS + 77) * 2 % 256 - 128,
        (ROWS + ROWS // 50) % 200,  # lost packets
        (ROWS * 3906.25).astype(int) % 2**16,  # a clock's ticks
    ],
)
@pytest.mark.parametrize(("header", "label"), [(("pkt", *NAMES), "`pkt`"), (None, "column 0")])
def test_a_counter_that_wraps_is_left_out_with_a_notice(counts, header, label):
    text = table(header=header, times=map(str, counts), samples=np.tile(SAMPLES, 30))
    with pytest.warns(FlowWarning, match=f"left out {label} of table.csv, a counter that wraps"):
        assert_array_equal(read(text, rate=250).data, np.tile(SAMPLES, 30))


@pytest.mark.parametrize(
    "values",
    [
        ROWS % 100 / 100,
        ROWS % 100 + np.random.default_rng(0).integers(3, size=900),
        5 * (ROWS % 100 == 0),  # a trigger
        ROWS // 100 % 4,  # a label
        np.abs(ROWS % 100 - 80),
    ],
)
def test_a_sensor_that_climbs_and_drops_is_no_counter(values):
    text = table(header=("x", *NAMES), times=map(str, values), samples=np.tile(SAMPLES, 30))
    assert_array_equal(read(text, rate=250).data[0], values)


def test_text_is_left_out_with_a_notice():
    text = table("\t", ("day", *NAMES), times=["1 March 2024"] * 30)
    with pytest.warns(FlowWarning, match="left out `day`"):
        assert_array_equal(read(text, rate=1).data, SAMPLES)


def test_a_gap_in_time_is_reported_and_leaves_the_rate_alone():
    with pytest.warns(FlowWarning, match="jumps before sample 7"):
        assert read(with_line(9, "")).rate == 250


def test_a_given_rate_wins_with_a_notice():
    with pytest.warns(FlowWarning, match="says 250 Hz"):
        assert read(table(), rate=500).rate == 500


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no numbers"),
        (with_line(2, "0.000,1,,3"), "channel `T3`, line 2 has no value"),
        (with_line(2, "0.000,1,NaN,3"), "line 2 has `NaN`"),
        (with_line(9, "0.028,1,2"), "channel `Cz`, line 9 has no value"),
        (with_line(9, "0.028,1,2,3,4"), "line 9 has 5 cells"),
        (table() + "Total,1,2,3\n", "line 32 has `Total`"),
        (table(times=SECONDS[::-1]), "goes backwards"),
        (table(times=[str(4 * n) for n in range(30)]), "in what unit"),
        (table(times=[f"{45352 + n / 86400:.7f}" for n in range(30)]), "in what unit"),
        (table("\t", cell="{:,.0f}", samples=50 * SAMPLES), "decimals or for thousands"),
        (table("\t", cell="{:,.0f}", samples=50 * SAMPLES).replace(",", "."), "for thousands"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(FlowError, match=message):
        read(text)


@pytest.mark.parametrize("array", [SAMPLES, SAMPLES.T])
def test_time_runs_along_the_longer_axis_of_an_array(array):
    np.save("table.npy", array)
    assert_array_equal(ReadTable(path="table.npy", rate=1)().data, SAMPLES)
    with pytest.raises(FlowError, match="give the `rate`"):
        ReadTable(path="table.npy")()


@pytest.mark.parametrize("array", [np.zeros((2, 3, 4)), np.array([{}]), np.ones((2, 9), complex)])
def test_other_arrays_are_refused(array):
    np.save("table.npy", array)
    with pytest.raises(FlowError, match="numbers"):
        ReadTable(path="table.npy", rate=1)()


@pytest.mark.parametrize("name", ["gyro (deg/sec)", "temps", "reaction time", "index", "sample"])
def test_a_sensor_is_kept_though_its_name_speaks_of_time_or_of_rows(name):
    signal = read(table(header=("time", name, "T3", "Cz")))
    assert (signal.names, signal.rate) == ((name, "T3", "Cz"), 250)
    assert_array_equal(signal.data, SAMPLES)


@pytest.mark.parametrize("rate", [128, 256, 2048, 16_384])
def test_milliseconds_as_eeglab_writes_them_are_never_taken_for_seconds(rate):
    times = [f"{1000 * n / rate:.4f}" for n in range(2100)]
    text = table("\t", ("Time", *NAMES), times, samples=LONG)
    with pytest.raises(FlowError, match=r"in what unit.*--rate"):
        read(text)
    assert read(text, rate=rate).rate == rate
    assert read(text.replace("Cz\n", "Cz\nms\tuV\tuV\tuV\n")).rate == rate


@pytest.mark.parametrize("rate", [250, 100, 128, 512])
@pytest.mark.parametrize("first", [0, 99])
def test_stamps_of_whole_seconds_give_the_rate(rate, first):
    times = [f"09:59:{(first + n) // rate:02}" for n in range(2100)]
    assert read(table(times=times, samples=LONG)).rate == rate
    with pytest.raises(FlowError, match=r"too coarse.*--rate"):
        read(table(times=times[: rate + 1], samples=LONG[:, : rate + 1]))

import datetime
from pathlib import Path

import edfio
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import Filter, ReadTable, SelectChannels, Stack, WriteTable
from flowbss.recording.layout import Layout
from helpers import ROOT, snr

RNG = np.random.default_rng(0)
SOURCES = RNG.laplace(size=(3, 2560))
LEADS = 40 * np.array([[1, 0.5, 0.3], [0.4, 1, 0.2], [0.3, 0.6, 1]]) @ SOURCES
EEG = Signal(LEADS, 256, names=("Fp1", "EEG Cz-Ref", "O2"), units=("uV",) * 3)


def recorded(path, *channels, **options):
    signals = [
        edfio.EdfSignal(x, rate, label=name, physical_dimension=unit)
        for name, unit, rate, x in channels
    ]
    edfio.Edf(signals, **options).write(path)
    return path


@pytest.mark.parametrize(("name", "bits"), [("a.edf", 16), ("a.BDF", 24)])
def test_labels_units_rate_and_samples_come_back_here_and_in_mne(name, bits):
    signal = EEG.relabelled(units=("µV", "uV", "mV"))
    WriteTable(path=name)(signal)
    read = ReadTable(path=name)()
    assert (read.names, read.units, read.rate) == (EEG.names, ("uV", "uV", "mV"), 256)
    assert_allclose(read.data, LEADS, rtol=0, atol=np.ptp(LEADS) / 2**bits)
    raw = pytest.importorskip("mne").io.read_raw(name, verbose="error")
    assert (tuple(raw.ch_names), raw.info["sfreq"]) == (EEG.names, 256)
    assert_allclose(raw.get_data() / [[1e-6], [1e-6], [1e-3]], read.data, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*repeated sample")
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([0.5, 1, 100, 128, 173.61, 250, 256, 300, 2048, 44_100]), st.integers(2, 2560)
)
def test_any_rate_and_length_is_kept_but_for_filling_the_last_record(rate, length):
    WriteTable(path="a.edf")(Signal(LEADS[:, :length], rate))
    read = ReadTable(path="a.edf")()
    assert read.rate == pytest.approx(rate, rel=1e-8)
    assert read.length == length or rate not in (0.5, 1, 100, 250)
    assert_allclose(read.data[:, :length], LEADS[:, :length], atol=0.02)


def test_what_the_format_changes_is_told_and_what_it_would_lose_is_refused():
    names = ("Électrode frontale 1", "Électrode frontale 2", "O2")
    with pytest.warns(FlowWarning) as caught:
        WriteTable(path="a.edf")(Signal(LEADS[:, :1001], 256, names=names))
    assert "3 repeated samples" in str(caught[-1].message)
    assert len(set(ReadTable(path="a.edf")().names)) == len(caught) == 3
    for scale in (1e-13, 1e9):
        with pytest.raises(FlowError, match="`gain`"):
            WriteTable(path="b.edf")(Signal(LEADS * scale, 256))
    WriteTable(path="volts.edf")(Signal(np.vstack([LEADS * 1e-6, np.zeros(2560)]), 256))
    assert_allclose(ReadTable(path="volts.edf")().data[:3], LEADS * 1e-6, atol=2e-8)


def test_triggers_annotations_and_channels_at_other_rates_are_not_sensors():
    path = recorded(
        "sleep.edf",
        ("C3", "uV", 256, LEADS[0]),
        ("Resp", "mV", 1, LEADS[2, :10]),
        ("C4", "uV", 256, LEADS[1]),
        ("Status", "", 256, np.arange(2560.0) // 256),
        annotations=[edfio.EdfAnnotation(1, None, "lights off")],
    )
    with pytest.warns(FlowWarning, match="left out `Resp`, `Status`"):
        assert ReadTable(path=path)().names == ("C3", "C4")
    breath = ReadTable(path=path, channels=["Resp"])()
    assert (breath.rate, breath.length, breath.units) == (1, 10, ("mV",))
    with pytest.raises(FlowError, match="pick some of one rate"):
        ReadTable(path=path, channels=[0, 1])()
    with pytest.raises(FlowError, match="its own rate of 256"):
        ReadTable(path=path, channels=[0], rate=250)()


def test_a_damaged_file_is_read_as_far_as_it_goes_or_named():
    WriteTable(path="a.edf")(EEG)
    content = Path("a.edf").read_bytes()
    Path("a.edf").write_bytes(content[:-2000].replace(b"uV      ", b"\xb5V      "))
    with pytest.warns(FlowWarning, match="holds 8 s"):
        assert ReadTable(path="a.edf")().units == ("µV",) * 3
    for broken in (b"", b"time,a,b\n" * 100, content[:100], content[:700], content[:1024]):
        Path("a.edf").write_bytes(broken)
        with pytest.raises(FlowError, match=r"is not EDF|no samples"):
            ReadTable(path="a.edf")()


def test_units_follow_the_channels():
    mixed = EEG.relabelled(units=("uV", "mV", "V"))
    picked = Filter(low=1)(SelectChannels(channels=[2, 0, 1])(mixed))
    assert picked.units == picked.record.units == ("V", "uV", "mV")
    assert Stack()([picked, Signal(LEADS[0], 256)]).units == ("V", "uV", "mV", "")
    assert mixed.permute([1]).units == ("mV",)
    assert mixed.transform(np.ones((3, 3))).units == ()


@pytest.mark.parametrize("long", [False, True])
def test_separating_an_edf_gives_an_edf_in_its_unit(cli, long, monkeypatch):
    if long:
        layout = Layout(1000, 90, 200, 4)
        monkeypatch.setattr(Layout, "suiting", lambda *_: layout)
    WriteTable(path="a.edf")(EEG)
    assert cli("separate", "a.edf", "-o", "out", "--method", "fastica").status == 0
    sources = ReadTable(path="out/sources.edf")()
    assert (sources.names[0], sources.units) == ("source_1", ("uV",) * 3)
    assert np.abs(np.corrcoef(sources.data, SOURCES)[:3, 3:]).max(axis=0).min() > 0.98
    assert cli("separate", "a.edf", "-o", "clean", "--method", "eeg_blinks").status == 0
    cleaned = ReadTable(path="clean/sources.edf")()
    assert (cleaned.names, cleaned.units) == (EEG.names, EEG.units)


def test_the_manuals_round_trip_with_mne_cleans_a_raw():
    mne = pytest.importorskip("mne")
    WriteTable(path="sleep.edf")(EEG)
    page = (ROOT / "docs/sensors.md").read_text(encoding="utf-8")
    exec(page.partition("```python\n")[2].partition("```")[0], {})
    cleaned = mne.io.read_raw("cleaned_raw.fif")
    assert tuple(cleaned.ch_names) == EEG.names
    without_first = LEADS - 40 * np.outer([1, 0.4, 0.3], SOURCES[0])
    assert snr(cleaned.get_data() * 1e6, without_first).min() > 20


def night(**options):
    leads = [(name, "uV", 256, lead) for name, lead in zip(EEG.names, LEADS, strict=True)]
    events = [(0.5, None, "lights off"), (1, 4, "Stage W"), (6, None, "Räuspern"), (9, 1, "up")]
    options.setdefault("annotations", [edfio.EdfAnnotation(*event) for event in events])
    return recorded("night.edf", *leads, starttime=datetime.time(23, 59, 58), **options)


@pytest.mark.parametrize("form", ["edf", "bdf"])
def test_the_start_time_and_annotations_come_back_also_from_a_later_start(cli, form):
    original = edfio.read_edf(
        night(recording=edfio.Recording(startdate=datetime.date(2024, 2, 29)))
    )
    command = "separate", "night.edf", "-o", "out", "--method", "fastica", "--format", form
    read = getattr(edfio, f"read_{form}")
    assert cli(*command).err == ""
    whole = read(Path(f"out/sources.{form}").read_bytes())
    assert (whole.startdatetime, whole.annotations) == (
        original.startdatetime,
        original.annotations,
    )
    assert cli(*command, "--start", "2.5", "--duration", "5").err == ""
    part = read(Path(f"out/sources.{form}").read_bytes())
    assert part.startdatetime == datetime.datetime(2024, 3, 1, 0, 0, 0, 500_000)
    assert part.annotations == ((0, 2.5, "Stage W"), (3.5, None, "Räuspern"))


def test_an_unknown_date_stays_unknown_and_timing_that_cannot_be_kept_is_named():
    WriteTable(path="a.edf", timing=night(annotations=None))(EEG)
    assert Path("a.edf").read_bytes()[:256] == Path("night.edf").read_bytes()[:256]
    content = Path(night()).read_bytes()
    for broken, cause in [
        (content.replace(b"23.59.58", b"99.99.99"), "start time"),
        (content.replace(b"EDF+C", b"EDF+D").replace(b"+9\x14\x14", b"+0\x14\x14"), "gaps"),
    ]:
        Path("night.edf").write_bytes(broken)
        with pytest.warns(FlowWarning, match=cause):
            WriteTable(path="a.edf", timing="night.edf")(EEG)


def test_applying_a_saved_cleaning_gives_the_same_leads_under_their_names_and_units(cli):
    drifts = np.outer([300, -200, 100], np.linspace(0, 1, 2560) ** 2) + np.c_[[9000, -4000, 500]]
    WriteTable(path="a.bdf")(EEG.with_data(LEADS + drifts))
    cli("separate", "a.bdf", "-o", "a", "--method", "eeg_blinks", "--save-demixer", "d.npz")
    cli("apply", "d.npz", "a.bdf", "-o", "b")
    first, again = (ReadTable(path=f"{folder}/sources.bdf")() for folder in "ab")
    assert (again.names, again.units) == (EEG.names, EEG.units)
    assert snr(again.data, first.data - first.data.mean(axis=1, keepdims=True)).min() > 60

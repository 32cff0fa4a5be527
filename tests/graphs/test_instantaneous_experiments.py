"""The thesis's experiments on instantaneous mixtures, and the examples on ECG and EEG."""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import find_peaks

from flowbss import Graph, Signal
from flowbss.blocks import Fastica, Filter, ReadTable
from flowbss.errors import FlowWarning
from helpers import DATA, needs_data

HELSINKI = [str(DATA / "helsinki" / f"source{n}.wav") for n in range(1, 6)]


def cross_talk(graph, seeds):
    return np.array([graph.run(seed=seed)["scores"].means["cross_talk"] for seed in range(seeds)])


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("thesis_figures_3_2_to_3_4", 0.01),
        ("thesis_figures_3_5_and_3_6", 0.05),
        ("thesis_figure_5_1", 0.274),
    ],
)
def test_the_figures_show_separated_signals(name, most):
    assert cross_talk(Graph.load(name), 1) < most
    assert Path(f"{name}.png").is_file()


@pytest.mark.parametrize(
    ("files", "seeds"), [(None, 2), pytest.param(HELSINKI, 20, marks=needs_data)]
)
@pytest.mark.parametrize(
    ("name", "published"), [("thesis_table_5_1", 0.274), ("thesis_table_5_2", 0.282)]
)
def test_the_tables_reach_the_published_cross_talk(name, published, files, seeds):
    errors = cross_talk(Graph.load(name).set("files", files), seeds)
    assert errors.mean() <= published
    assert errors.max() < 1  # one pair at a saddle would add about 4


def foetal_ecg():
    return ReadTable(path=DATA / "biosignals" / "foetal_ecg.dat")()


def beats(trace, rate):
    """Beats a minute, and how much the time between two varies, as a share of it."""
    size = np.abs(trace)
    intervals = np.diff(find_peaks(size, height=size.max() / 2, distance=rate / 4)[0]) / rate
    return 60 / intervals.mean(), intervals.std() / intervals.mean()


@needs_data
def test_the_foetal_heartbeat_is_found():
    leads = foetal_ecg()
    mother, _ = beats(leads.data[-1], leads.rate)  # a chest lead

    def foetal(signal):
        found = [beats(trace, leads.rate) for trace in signal.data]
        return [rate for rate, spread in found if spread < 0.03 and rate > 1.5 * mother]

    assert not foetal(leads)
    rates = foetal(Graph.load("foetal_ecg")(leads))
    assert rates
    assert all(125 < rate < 145 for rate in rates)


@needs_data
def test_fastica_agrees_with_scikit_learn():
    from sklearn.decomposition import FastICA

    leads = foetal_ecg()
    ours, agreements = Fastica()(leads).data, []
    for start in range(5):
        peer = FastICA(tol=1e-9, max_iter=2000, random_state=start)
        likeness = np.abs(np.corrcoef(ours, peer.fit_transform(leads.data.T).T)[:8, 8:])
        agreements.append(likeness.max(axis=1).min())
    assert np.median(agreements) > 0.999
    assert min(agreements) > 0.98  # the contrast has a second maximum close by


def blinks_removed(eeg, blinks):
    """Of the example: the blinks' size on channel 0 as a share, and the change on the last one."""
    cleaned = Graph.load("eeg_blinks")(eeg)
    before, after = (Filter(low=1)(signal).data for signal in (eeg, cleaned))
    left = np.abs(after[0, blinks]).mean() / np.abs(before[0, blinks]).mean()
    return left, np.std(after[-1] - before[-1]) / before[-1].std()


def test_the_eeg_example_removes_made_up_blinks():
    rng = np.random.default_rng(0)
    blinks, sources = np.arange(300, 6000, 500), rng.laplace(size=(4, 6000))
    sources[0] = 40 * np.exp(-(((np.arange(6000) - blinks[:, None]) / 8) ** 2)).sum(axis=0)
    mixing = np.column_stack([[2, 1, 0.3, 0.02], rng.normal(size=(4, 3))])
    left, change = blinks_removed(Signal(mixing @ sources + np.linspace(0, 50, 6000), 128), blinks)
    assert left < 0.1
    assert change < 0.1


@needs_data
@pytest.mark.parametrize("average_reference", [False, True])
def test_the_eeg_example_removes_real_blinks(average_reference):
    eeg = ReadTable(path=DATA / "biosignals" / "eeg_32ch_128hz.npy", rate=128)()
    blinks = find_peaks(Filter(low=1)(eeg).data[0], height=150, distance=64)[0]
    if average_reference:
        eeg = Signal((eeg.data - eeg.data.mean(axis=0)).astype(np.float32), 128)
        with pytest.warns(FlowWarning, match="rank 31"):
            left, change = blinks_removed(eeg, blinks)
    else:
        left, change = blinks_removed(eeg, blinks)
    assert left < 0.1
    assert change < 0.2

"""`--activity`, and the files and summary of a method that gives turns and a background."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import soundfile as sf

import flowbss
from flowbss import Activity, Block, Context, Signal
from flowbss.blocks import ReadActivity
from flowbss.io import activity_files
from helpers import files_in, read_files, room_scene

RATE = 8000
METHOD = """\
params: {activity: null}
inputs: {mixture: Signal}
blocks:
  turns: {type: read_activity, in: mixture, path: $activity}
  share: {type: share_by_turns, in: [mixture, turns]}
outputs: {sources: share, background: share.background, activity: share.activity}
"""


class Shared(NamedTuple):
    sources: Signal
    background: Signal
    activity: Activity


class ShareByTurns(Block):
    """A talker gets 0.4 of the first microphone during their turns."""

    def run(self, mixture: Signal, activity: Activity | None, context: Context) -> Shared:
        context.note("A test recording.")
        activity = activity or Activity([[[0, 1]], [[1, 2]], [[2, 3]]], mixture.duration)
        tracks = 0.4 * mixture.data[0] * activity.at((np.arange(mixture.length) + 0.5) / RATE)
        sources = Signal(tracks, RATE, projected=True, identified=True)
        return Shared(sources, Signal(mixture.data[0] - tracks.sum(axis=0), RATE), activity)


@pytest.fixture(autouse=True)
def mixture(_in_a_temporary_folder):
    samples = np.random.default_rng(0).uniform(-2, 2, (2, 30 * RATE)).astype(np.float32)
    sf.write("talk.wav", samples.T, RATE, "FLOAT")
    Path("m.yaml").write_text(METHOD)
    Path("t.txt").write_text("1\t12\talice\n10\t16\tbob\n25\t40\talice\n")
    return samples


@pytest.fixture
def separate(cli):
    return lambda *more: cli("separate", "talk.wav", "-o", "out", "--method", "m.yaml", *more)


def sounding(path):
    """From when to when a file is not silent."""
    edges = np.diff(sf.read(path)[0] != 0, prepend=False, append=False)
    return (np.flatnonzero(edges) / RATE).round(2).reshape(-1, 2).tolist()


@pytest.mark.parametrize("is_long", [False, True])
def test_tracks_and_turns_follow_the_users_file_from_the_start_given(separate, is_long, request):
    if is_long:
        request.getfixturevalue("short_segments")
    assert separate("--activity", "t.txt", "--start", 4, "--duration", 24).status == 0
    turns = {"alice": [[0, 8], [21, 24]], "bob": [[6, 12]]}
    assert files_in("out") == [
        *("activity.rttm", "activity.txt", "alice.wav", "background.wav", "bob.wav")
    ]
    assert {name: sounding(f"out/{name}.wav") for name in turns} == turns
    for path in ("out/activity.rttm", "out/activity.txt"):
        written = ReadActivity(path=path)()
        assert dict(zip(written.names, map(np.ndarray.tolist, written.turns), strict=True)) == turns


@pytest.mark.usefixtures("short_segments")
def test_a_long_array_reads_the_turns_once(mixture, monkeypatch):
    reads, read = [], activity_files.read
    monkeypatch.setattr(activity_files, "read", lambda *args: reads.append(args) or read(*args))
    result = flowbss.separate_array(mixture, RATE, method="m.yaml", activity=Path("t.txt"))
    assert [own.tolist() for own in result["activity"].turns] == [[[1, 12], [25, 30]], [[10, 16]]]
    assert len(reads) == 1


def test_the_files_name_picks_its_turns_from_those_of_a_corpus():
    lines = [f"SPEAKER {name} 1 1 2 <NA> <NA> in_{name} <NA> <NA>\n" for name in ("a", "talk")]
    Path("all.rttm").write_text("".join(lines))
    result = flowbss.separate_files("talk.wav", "out", method="m.yaml", activity="all.rttm")
    assert result["activity"].names == ("in_talk",)


@pytest.mark.parametrize("form", ["wav", "wav:pcm16", "flac"])
def test_the_sources_and_the_background_add_up_in_any_format(separate, mixture, form):
    assert separate("--format", form).status == 0
    total = read_files(*Path("out").glob(f"*.{form.split(':')[0]}")).sum(axis=0)
    gain = 1 if form == "wav" else 0.99 / np.abs(mixture[0, 3 * RATE :]).max()
    np.testing.assert_allclose(total, gain * mixture[0], atol=1e-4)


def test_a_table_has_the_talkers_as_its_columns(separate):
    assert separate("--activity", "t.txt", "--duration", 11, "--format", "csv").status == 0
    headers = [Path(f"out/{n}.csv").read_text().split("\n")[0] for n in ("sources", "background")]
    assert headers == ['"time_s","alice","bob"', '"time_s","background"']


def test_any_names_give_files_of_their_own_inside_the_folder(cli, mixture):
    names = ["../up", "a:b", "a?b", "Ann", "ann", "Background", "NUL", "talk", "é" * 300, "{n}"]
    Path("t.txt").write_text("".join(f"{n}\t{n + 1}\t{x}\n" for n, x in enumerate(names)), "utf-8")
    done = cli("separate", "talk.wav", "-o", ".", "--method", "m.yaml", "--activity", "t.txt")
    assert done.status == 0
    stems = ["_._up", "a_b", "a_b_2", "Ann", "ann_2", "Background_2", "NUL_", "talk_2", "é" * 60]
    assert [sounding(f"{stem}.wav") for stem in (*stems, "_n_")] == [
        [[n, n + 1]] for n in range(10)
    ]
    np.testing.assert_array_equal(read_files("talk.wav"), mixture)


def test_a_rerun_leaves_no_stale_track(separate):
    for options, tracks in [
        ((), {"source_1", "source_2", "source_3"}),
        (("--activity", "t.txt"), {"alice", "bob"}),
        (("--activity", "t.txt", "--duration", 5), {"alice"}),
        ((), {"source_1", "source_2", "source_3"}),
    ]:
        assert separate(*options).status == 0
        assert {path.stem for path in Path("out").glob("*.wav")} == tracks | {"background"}


def test_turns_that_were_corrected_in_the_folder_can_be_given_back_and_are_never_lost(separate):
    separate()
    Path("out/activity.txt").write_text(corrected := "1\t2\tsource_2\n")
    assert "activity.txt exists" in separate().err
    assert separate("--activity", "out/activity.txt").status == 0
    assert Path("out/activity.txt").read_text() == corrected
    assert files_in("out") == ["activity.rttm", "activity.txt", "background.wav", "source_2.wav"]


@pytest.mark.parametrize("name", ["alice.wav", "background.wav", "activity.rttm"])
def test_a_file_in_the_way_is_refused_before_the_work(separate, monkeypatch, name):
    monkeypatch.delattr("flowbss.recording.files.separate_piecewise")
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert f"{name} exists" in separate("--activity", "t.txt").err


def test_with_separate_recorders_the_turns_are_timed_by_the_first(cli):
    heard = room_scene(duration=10)["mixture"].data
    sf.write("a.wav", heard[0], RATE)
    sf.write("b.wav", heard[1, 2 * RATE :], RATE)
    Path("$t.txt").write_text("5\t7\tann\n")
    options = ("--method", "m.yaml", "--activity", "$t.txt", "--sync", "--start", 1)
    assert cli("separate", "a.wav", "b.wav", "-o", "out", *options).status == 0
    np.testing.assert_allclose(ReadActivity(path="out/activity.txt")().turns, [[[2, 4]]], atol=0.01)


def test_the_summary_starts_with_the_notes_and_gives_each_talk_time(separate):
    lines = separate("--activity", "t.txt").out.splitlines()
    assert lines[0] == "A test recording."
    assert lines[2].startswith("background: everything else")
    assert lines[3:6] == [
        "activity: 2 talkers, who overlap for 10% of the talking",
        "  alice  talks for 16.0 s  in 2 turns",
        "  bob    talks for 6.0 s   in 1 turn",
    ]
    assert json.loads(separate("--json").out)["notes"] == ["A test recording."]


def test_a_method_that_takes_no_turns_says_so(cli):
    done = cli("separate", "talk.wav", "-o", "out", "--method", "fastica", "--activity", "t.txt")
    assert "`fastica` does not take --activity" in done.err

"""No file of the user's is lost, and none of an earlier run passes for this run's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile as sf

from flowbss import FlowError, Graph
from flowbss.authoring.run import Run
from flowbss.io import manifest
from helpers import close_microphones, conversation, files_in, room_scene

pytestmark = pytest.mark.filterwarnings("ignore:.write.:flowbss.errors.FlowWarning")

QUICK = ("--method", "auxiva", "--set", "iterations=2", "--set", "fft_size=256")
SCORED = "blocks: {a: {type: sine}, b: {type: non_gaussianity, in: a}}\noutputs: {shape: b}"
WRITING = "blocks: {a: {type: sine}, b: {type: write_audio, in: a, path: %s}}"


def record_take(path, skipped=0):
    Path(path).parent.mkdir(exist_ok=True)
    sf.write(path, room_scene(duration=2)["mixture"].data.T[skipped:], 8000, "FLOAT")


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files_in(folder)}


def write(names, text="new", series="", **options):
    with Run(output="out", **options) as run:
        run.staging.series = series
        for name in names:
            run.staging.stage(name).write_text(text)
    return run.warnings


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("separate", "t.csv", "-o", "r", "--method", "sobi"), "r/sources.csv"),
        (("separate", "m.wav", "-o", "r", *QUICK), "r/source_2.wav"),
        (("separate", "m.wav", "-o", "r", "--report", *QUICK), "r/report.html"),
        (("separate", "m.wav", "-o", "r", "--save-demixer", "d.npz", *QUICK), "d.npz"),
        (("batch", "m.wav", "-o", "r", *QUICK), "r/m/source_1.wav"),
        (("run", "writing.yaml"), "a.wav"),
        (("draw", "auto", "-o", "a.svg"), "a.svg"),
        (("schema", "-o", "a.json"), "a.json"),
        (("sweep", "scored.yaml", "-o", "r"), "r/table.tex"),
        (("sweep", "scored.yaml", "--chart", "c.svg"), "c.svg"),
    ],
)
def test_a_file_is_replaced_if_it_is_as_we_wrote_it_or_with_force(cli, command, name):
    record_take("m.wav")
    columns = np.c_[np.arange(2000) / 100, sf.read("m.wav")[0][4000:6000]]
    np.savetxt("t.csv", columns, delimiter=",", header='"time_s","pulse","b"', comments="")
    Path("scored.yaml").write_text(SCORED)
    Path("writing.yaml").write_text(WRITING % "a.wav")
    assert cli(*command).status == cli(*command).status == 0
    Path(name).write_bytes(edited := Path(name).read_bytes() + b"\\caption{Mine}")
    for _ in ("edited", "in no record"):
        status, _, err = cli(*command)
        assert status == (1 if command[0] == "batch" else 2)
        assert f"{name} exists and flowbss did not write it, or it has been edited" in err
        assert Path(name).read_bytes() == edited
        Path(name).with_name(manifest.FILE_NAME).unlink(missing_ok=True)
        for other in Path(name).parent.iterdir() if "/" in name else ():
            if other != Path(name):
                other.unlink()
    assert cli(*command, "--force").status == cli(*command).status == 0
    assert b"Mine" not in Path(name).read_bytes()


def test_force_never_overwrites_an_input(cli):
    record_take("source_1.wav")
    status, _, err = cli("separate", "source_1.wav", "-o", ".", "--force", *QUICK)
    assert (status, "is an input" in err) == (2, True)


def test_a_batch_keeps_the_results_of_another_recording_of_the_same_name(cli):
    record_take("monday/ZOOM0001.wav")
    record_take("tuesday/ZOOM0001.wav", skipped=500)
    assert cli("batch", "monday", "-o", "sep", *QUICK).status == 0
    mondays = contents("sep/ZOOM0001")
    status, _, err = cli("batch", "tuesday", "-o", "sep", *QUICK)
    assert (status, "monday/ZOOM0001.wav`, not from" in err) == (2, True)
    assert contents("sep/ZOOM0001") == mondays
    shutil.move("monday", "archive")
    assert cli("batch", "archive", "-o", "sep", *QUICK).status == 0
    assert cli("batch", "tuesday", "-o", "sep", "--force", *QUICK).status == 0
    assert sf.info("sep/ZOOM0001/source_1.wav").frames == 15_500
    assert cli("separate", "archive/ZOOM0001.wav", "-o", "sep/ZOOM0001", *QUICK).status == 0


@pytest.mark.parametrize(
    "command",
    [
        "batch card -o out --method fast",
        "separate card/ZOOM0001.wav -o out/ZOOM0001 --method debleed",
    ],
)
def test_the_next_recording_on_a_reused_card_replaces_nothing(cli, command):
    record_take("card/ZOOM0001.wav")
    assert cli(*command.split()).status == 0
    first = contents("out/ZOOM0001")
    Path("card/ZOOM0001.wav").touch()
    assert cli(*command.split()).status == 0
    record_take("card/ZOOM0001.wav", skipped=500)
    status, _, err = cli(*command.split())
    assert (status, "made from another recording, which was then at" in err) == (2, True)
    assert contents("out/ZOOM0001") == first
    assert cli(*command.split(), "--force").status == 0
    assert {sf.info(path).frames for path in Path("out").rglob("*.wav")} == {15_500}


def test_tracks_keep_those_of_another_interview(cli):
    tracks = close_microphones(conversation([[(0, 3)], [(2, 5)]], 5)).sum(axis=0)
    for day, names, gain in (("mon", "ab", 1), ("tue", "ac", 0.5), ("wed", "de", 0.2)):
        Path(day).mkdir()
        for name, track in zip(names, tracks, strict=True):
            sf.write(f"{day}/{name}.wav", gain * track, 8000, "FLOAT")
    outcomes = [
        cli("separate", *sorted(Path(day).iterdir()), "-o", "out", "--method", "debleed")
        for day in ("mon", "tue", "wed")
    ]
    assert [outcome.status for outcome in outcomes] == [0, 2, 0]
    assert "out/a.wav was made from" in outcomes[1].err
    assert files_in("out") == ["a.wav", "b.wav", "d.wav", "e.wav"]


def test_what_the_last_run_of_a_series_left_is_removed_unless_edited():
    write(["a", "b", "c"], series="wav")
    write(["d"], series="mp3")
    write(["e"])
    Path("out/c").write_text("edited")
    assert write(["a"], series="wav") == [
        f"`write`: removed what an earlier run left: {Path('out/b')}",
        f"`write`: not from this run, and kept: {Path('out/c')}, {Path('out/d')}",
    ]
    assert files_in("out") == ["a", "c", "d", "e"]


def test_an_old_report_goes_but_a_saved_demixer_stays(cli):
    record_take("m.wav")
    cli("separate", "m.wav", "-o", "out", "--report", "--save-demixer", "out/d.npz", *QUICK)
    assert "earlier run left: out/report.html" in cli("separate", "m.wav", "-o", "out", *QUICK).err
    assert files_in("out") == ["d.npz", "source_1.wav", "source_2.wav"]


@pytest.mark.parametrize("held", ["a", "b", "c"])
def test_a_file_that_is_held_open_leaves_the_folder_as_it_was(monkeypatch, held):
    write(["a", "b", "c"], "old", series="s")
    before, replace = contents("out"), os.replace

    def as_on_windows(source, target):
        if held in (Path(source).name, Path(target).name):
            raise PermissionError(13, "used by another process", str(source))
        replace(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", as_on_windows)
        with pytest.raises(FlowError, match=f"{held} .used by another process., so no file was"):
            write(["a", "b", "d"], series="s")
    assert contents("out") == before
    write(["a", "b", "d"], series="s")
    assert contents("out") == dict.fromkeys("abd", b"new")


def test_a_graph_does_not_write_through_a_link(cli):
    for folder in ("out", "home"):
        Path(folder).mkdir()
    Path("home/mine.wav").write_text("precious")
    Path("out/stems").symlink_to("../home")
    Path("out/a.wav").symlink_to("../home/mine.wav")
    Path("out", manifest.FILE_NAME).symlink_to("../home/mine.wav")
    for path, status in (("stems/a.wav", 2), ("stems/new/a.wav", 2), ("a.wav", 0)):
        Path("g.yaml").write_text(WRITING % path)
        outcome = cli("run", "g.yaml", "-o", "out", "--force")
        assert (outcome.status, "a link leads" in outcome.err) == (status, bool(status))
    assert contents("home") == {"mine.wav": b"precious"}
    assert cli("run", "g.yaml", "-o", "out/stems").status == 0  # the user's own choice


def test_the_next_run_clears_up_after_a_killed_one_but_not_after_a_live_one():
    script = "import flowbss.io.staging as s; s.Staging(s.Path('out')).stage('a.wav')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(files_in("out")) == 1
    Path("out/.notes.partial").touch()
    with Run(output="out") as live:
        live.staging.stage("b")
        write(["c"])
    assert files_in("out") == [".notes.partial", "b", "c"]


def test_the_record_stays_small_and_outlives_a_torn_line():
    write(["kept"])
    for number in range(3 * manifest.SPARE_LINES):
        write(["a"], str(number))
    lines = Path("out", manifest.FILE_NAME).read_text()
    assert lines.count("\n") < manifest.SPARE_LINES + 5
    Path("out", manifest.FILE_NAME).write_text(lines + '\n{"name": "b", "dig')
    for text in ("once", "twice"):
        write(["a", "b", "kept"], text)
    assert contents("out") == dict.fromkeys(["a", "b", "kept"], b"twice")


def test_an_edit_within_one_tick_of_the_file_systems_clock_is_noticed(monkeypatch):
    Path("a").write_text("old")
    status, before = os.stat("a"), manifest.file_digest("a")
    Path("a").write_text("new")
    with monkeypatch.context() as frozen:
        frozen.setattr(manifest, "time", SimpleNamespace(time=lambda: status.st_ctime))
        frozen.setattr(os, "stat", lambda _: status)
        after = manifest.file_digest("a")
    assert after != before


def test_a_file_that_is_dated_in_the_future_is_read_only_once(monkeypatch):
    Path("a").write_text("sound")
    now = os.stat("a").st_ctime + 60
    os.utime("a", (now + 3600, now + 3600))
    monkeypatch.setattr(manifest, "time", SimpleNamespace(time=lambda: now))
    first, hits = manifest.file_digest("a"), manifest._digest.cache_info().hits
    assert manifest.file_digest("a") == first
    assert manifest._digest.cache_info().hits == hits + 1


def test_a_graph_is_saved_over_the_file_that_it_came_from():
    Path("g.yaml").write_text(SCORED)
    Graph.load("g.yaml").set("a.frequency", 5).save("g.yaml")
    assert Graph.load("g.yaml").definition.nodes["a"].params == {"frequency": 5}
    assert os.listdir() == ["g.yaml"]

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from helpers import room_scene

QUICK = ("--set", "iterations=3", "--set", "fft_size=256")


@pytest.fixture
def corpus():
    mixture = room_scene(duration=2)["mixture"].data.T
    for index, name in enumerate(["a.wav", "a.flac", "day 2/b.WAV", ".hidden/c.wav"]):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        sf.write(Path("in", name), mixture[1000 * index :] / (2 * abs(mixture).max()), 8000)
    Path("in/notes.txt").write_text("not a recording")


def reused(cli, *more):
    out = cli("batch", "in", "-o", "in/out", *QUICK, "--json", *more).out
    return [recording["reused"] for recording in json.loads(out)["recordings"]]


@pytest.mark.parametrize("jobs", [1, 2])
def test_it_mirrors_the_tree_with_what_separate_gives(cli, corpus, jobs):
    assert cli("batch", "in", "-o", "out", *QUICK, "--jobs", jobs).status == 0
    folders = {path.parent.as_posix() for path in Path("out").rglob("source_2.wav")}
    assert folders == {"out/a.wav", "out/a.flac", "out/day 2/b"}
    cli("separate", "in/day 2/b.WAV", "-o", "alone", *QUICK)
    for name in ("source_1.wav", "source_2.wav"):
        np.testing.assert_array_equal(
            sf.read(f"out/day 2/b/{name}")[0], sf.read(f"alone/{name}")[0]
        )


def test_it_redoes_only_what_changed_and_never_takes_its_own_output(cli, corpus):
    assert reused(cli) + reused(cli) == [False] * 3 + [True] * 3
    Path("in/out/a.flac/source_2.wav").unlink()
    sf.write("in/a.wav", sf.read("in/a.wav")[0][::-1], 8000)
    assert reused(cli, "--force") == [False, False, True]
    assert reused(cli, "--duration", 1) + reused(cli) == [False] * 6


def test_a_broken_file_fails_alone(cli, corpus):
    Path("in/a.wav").write_text("not audio")
    status, out, err = cli("batch", "in", "-o", "out", *QUICK, "--pattern", "a.*")
    assert (status, out) == (1, "separated 1 of 2 recordings into out\n")
    assert "a.wav: cannot read it as audio" in err
    assert {path.name for path in Path("out").iterdir()} == {"a.flac", "rows.jsonl"}


def test_a_pattern_takes_names_in_either_case(cli, corpus):
    Path("in/a.flac").rename("in/LOUD.FLAC")
    assert cli("batch", "in", "-o", "out", *QUICK, "--pattern", "l*.flac").status == 0
    assert Path("out/LOUD/source_1.wav").is_file()


def test_a_name_of_dots_stays_inside_the_output_folder(cli, corpus):
    Path("in/a.wav").rename("in/...wav")
    assert cli("batch", "in/...wav", "-o", "out", *QUICK).status == 0
    assert Path("out/...wav/source_1.wav").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing -o out", "does not exist"),
        ("in -o in", "also the output folder"),
        ("in -o out --pattern *.csv", "holds no file `*.csv`"),
        ("in -o out --format wave", "did you mean `wav`"),
        ("in -o out --set iterations=-1", "`iterations` must"),
    ],
)
def test_wrong_input_is_one_message_and_writes_nothing(cli, corpus, arguments, message):
    status, _, err = cli("batch", *arguments.split())
    assert (status, len(err.splitlines())) == (2, 1)
    assert message in err
    assert not Path("out").exists()


def test_every_recording_is_taken_and_all_else_is_named(cli, corpus):
    Path("in/day 2/rows.jsonl").write_text('{"mine": 1}')
    for name, kind in {"c.bwf": "WAV", "d.oga": "OGG", "e.aifc": "AIFF", "f.m4a": "MP3"}.items():
        sf.write(f"in/{name}", *sf.read("in/a.wav"), format=kind)
    cli("batch", "in/a.wav", "-o", "in/earlier", *QUICK)
    Path("in/linked").symlink_to("day 2")
    status, out, err = cli("batch", "in", "-o", "out", *QUICK)
    assert (status, out) == (0, "separated 7 of 7 recordings into out\n")
    for named in ("earlier` (earlier results)", "linked` (a link)", "notes.txt` (.txt is not"):
        assert named in err

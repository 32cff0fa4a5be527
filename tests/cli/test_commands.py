import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from scipy.signal import find_peaks

import flowbss
from helpers import DATA, files_in, needs_data, room_scene

SCENE = room_scene(duration=3)


@pytest.fixture
def party():
    sf.write("party.wav", SCENE["mixture"].data.T, 8000, "DOUBLE")
    return "party.wav"


def test_the_demo_separates_and_says_what_it_wrote(cli):
    status, out, err = cli("run", "demo", "-o", "demo", "--json")
    report = json.loads(out)
    assert (status, err) == (0, "")
    assert report["outputs"]["scores"]["mean"]["sdr_gain"] > 18
    assert files_in("demo") == ["mixture.wav", "source_1.wav", "source_2.wav"]
    assert len(report["files"]) == 3


def test_separate_writes_what_python_returns_and_score_judges_it(cli, party):
    status, out, err = cli("separate", party, "-o", "out", "--set", "iterations=20")
    assert (status, err) == (0, "")
    assert all(part in out for part in ("RMS level -", "source_2.wav", "done in"))
    written = [sf.read(f"out/source_{n}.wav")[0] for n in (1, 2)]
    expected = flowbss.separate(SCENE["mixture"].data, 8000, iterations=20)
    np.testing.assert_allclose(written, expected, atol=1e-7)

    sf.write("truth.wav", SCENE["images"].at(0).data.T, 8000, "FLOAT")
    files = ["--reference", "truth.wav", "--estimate", "out/source_2.wav", "out/source_1.wav"]
    scores = json.loads(cli("score", *files, "--mixture", party, "--json").out)
    assert scores["mean"]["sdr_gain"] > 10
    assert "truth.wav:0  out/source_" in cli("score", *files).out


def test_an_excerpt_of_two_files_as_stereo_flac(cli):
    for name, channel in zip("lr", SCENE["mixture"].data, strict=True):
        sf.write(f"{name}.wav", channel, 8000)
    options = ["--images", "--format", "flac:pcm16", "--start", 0.5, "--duration", 2]
    assert cli("separate", "l.wav", "r.wav", "-o", "out", "--method", "fast", *options).status == 0
    info = sf.info("out/source_2.flac")
    assert (info.channels, info.frames, info.subtype) == (2, 16_000, "PCM_16")


def test_a_table_is_answered_with_a_table(cli):
    sources = np.random.default_rng(0).laplace(size=(2, 5000))
    np.savetxt("leads.csv", (np.array([[1, 0.5], [0.4, 1], [1, 1]]) @ sources).T, delimiter=",")
    assert cli("separate", "leads.csv", "-o", "out", "--rate", 250, "--channels", "0-1").status == 0
    table = np.genfromtxt("out/sources.csv", delimiter=",", names=True)
    assert table.dtype.names == ("time_s", "source_1", "source_2")
    assert np.corrcoef(table["source_1"], sources[0])[0, 1] > 0.999


@needs_data
def test_auto_finds_the_foetal_heartbeat(cli):
    assert cli("separate", DATA / "biosignals/foetal_ecg.dat", "-o", "out").status == 0
    sources = np.loadtxt("out/sources.dat", skiprows=1)[:, 1:].T
    beats = [np.diff(find_peaks(abs(s), height=3 * s.std(), distance=60)[0]) for s in sources]
    steady = [60 * 250 / gaps.mean() for gaps in beats if len(gaps) > 9 and gaps.std() < 12]
    assert any(abs(rate - 134) < 5 for rate in steady)  # the foetus, in beats a minute
    assert any(abs(rate - 82) < 5 for rate in steady)  # the mother


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none.wav"], "none.wav does not exist"),
        (["."], "is not a file"),
        (["party.wav", "--method", "atuo"], "did you mean `auto`"),
        (["party.wav", "--set", "fft_size"], "NAME=VALUE"),
        (
            ["party.wav", "--set", "fft_size=big"],
            "--set: `chorus.stft`: `size` must be a valid integer",
        ),
        (["party.wav", "--set", "icaa.iterations=3"], "did you mean `ica`"),
        (["party.wav", "--swap", "ica=auxvia"], "did you mean `auxiva`"),
        (["party.wav", "--format", "m4a"], "there is no format `m4a`"),
        (["party.wav", "party.wav", "--images", "--format", "mp3"], "MP3 cannot hold 4 channels"),
        (["party.wav", "--channels", "0"], "mono"),
        (["party.wav", "--duration", "0.01"], "too short"),
        (["party.wav", "--method", "wpe", "--images"], "does not take --images"),
        (
            ["party.wav", "--images", "--set", "reference=1"],
            "--images sets `reference` to all, but",
        ),
        (
            ["party.wav", "--sources", "1", "--set", "sources=2"],
            "--sources sets `sources` to 1, but",
        ),
        (["party.wav", "--start", "9"], "3 s long"),
        (["party.wav", "--rate", "9"], "--rate is for tables"),
        (["party.wav", "-o", "party.wav/out"], "cannot write in"),
    ],
)
def test_bad_input_gets_status_2_one_message_and_no_files(cli, party, arguments, message):
    status, out, err = cli("separate", "-o", "out", *arguments)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[0]
    assert len(err.splitlines()) == 1
    assert os.listdir() == [party]


def test_an_option_and_a_set_may_agree_but_not_differ(cli, party):
    options = ["--method", "fast", "--sources", 1, "--set", "sources=1"]
    assert cli("separate", party, "-o", "out", *options).status == 0
    options = ["--rate", 8000, "--channels", 2, "--latency", 100, "--set", "latency_ms=50"]
    assert "--latency sets `latency_ms` to 100" in cli("stream", *options).err


def test_an_input_is_never_overwritten_or_removed(cli, party):
    assert cli("separate", party, "-o", ".", "--method", "fast", "--images").status == 0
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    status, _, err = cli("separate", "source_1.wav", "-o", ".", "--method", "fast")
    assert (status, "would be overwritten" in err) == (2, True)
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before
    assert (
        cli("separate", "source_2.wav", "-o", ".", "--method", "fast", "--sources", 1).status == 0
    )
    assert Path("source_2.wav").read_bytes() == before["source_2.wav"]


def test_a_path_on_the_command_line_is_relative_to_the_working_directory(cli):
    Path("graphs").mkdir()
    Path("graphs/g.yaml").write_text(
        "blocks:\n  a: {type: sine}\n  b: {type: write_audio, in: a, path: b.wav}\n"
        "  c: {type: write_audio, in: a, path: c.wav}"
    )
    assert cli("run", "graphs/g.yaml", "-o", "out", "--set", "c.path=take #{n}.wav").status == 0
    assert sorted(map(str, Path().rglob("*.wav"))) == [str(Path("out/b.wav")), "take #1.wav"]


def test_validate_lists_every_fault(cli):
    Path("g.yaml").write_text("blocks:\n  a: {type: sin}\n  b: {type: stft}\n")
    status, _, err = cli("validate", "g.yaml")
    assert status == 2
    assert [line[:16] for line in err.splitlines()] == ["error: g.yaml:2:", "error: g.yaml:3:"]
    assert [f["line"] for f in json.loads(cli("validate", "g.yaml", "--json").out)["faults"]] == [
        2,
        3,
    ]
    assert "is valid" in cli("validate", "auto").out


def test_a_shipped_graph_can_be_printed_edited_and_used(cli, party):
    assert "fdica" in cli("graphs").out
    Path("mine.yaml").write_text(
        cli("graphs", "auto").out.replace("iterations: 30", "iterations: 9")
    )
    assert cli("separate", party, "-o", "out", "--method", "mine.yaml").status == 0


def test_blocks_are_listed_and_explained(cli):
    assert "per_bin_ica" in cli("blocks").out
    assert (
        json.loads(cli("blocks", "stft", "--json").out)["parameters"]["window"]["default"] == "hann"
    )
    assert "did you mean `stft`" in cli("blocks", "sttf").err


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [(["--help"], "numpy pydantic networkx"), (["validate", "demo"], "numba scipy matplotlib")],
)
def test_quick_commands_import_nothing_heavy(arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "flowbss", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {line.split("|")[-1].strip() for line in log.splitlines()} & set(heavy.split())


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_partial_file(stop):
    Path("g.yaml").write_text("""
        blocks:
          a: {type: noise, channels: 2}
          b: {type: write_audio, in: a, path: a.wav}
          c: {type: stft, in: a}
          d: {type: auxiva, in: c, iterations: 1000000, tolerance: 0}
    """)
    command = [sys.executable, "-m", "flowbss", "run", "g.yaml", "-o", "out"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c
    ) as process:
        while process.poll() is None and not staged_bytes():
            time.sleep(0.05)
        process.send_signal(stop)
        try:
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode != 0
    assert os.listdir() == ["g.yaml"]


@pytest.mark.parametrize("where", ["Dropped()", "type('Made', (), {'a': Wrapped()})"])
def test_a_ctrl_c_that_python_would_drop_or_wrap_still_stops_the_run(where):
    Path("drop.py").write_text(
        "import time, flowbss\n"
        "class Dropped:\n"
        "    def __del__(self): raise KeyboardInterrupt\n"
        "class Wrapped:\n"
        "    def __set_name__(self, *_): raise KeyboardInterrupt\n"
        "class Wait(flowbss.Block):\n"
        "    def run(self) -> flowbss.Signal:\n"
        f"        {where}\n"
        "        for _ in range(1000): time.sleep(0.02)\n"
    )
    Path("g.yaml").write_text("blocks: {a: {type: wait}}\noutputs: {x: a}")
    command = [sys.executable, "-m", "flowbss", "run", "g.yaml", "--plugin", "drop.py"]
    assert subprocess.run(command, preexec_fn=hear_ctrl_c).returncode == 130


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a test run in the background ignores it


def staged_bytes():
    try:
        return sum(path.stat().st_size for path in Path().glob("out/.*"))
    except FileNotFoundError:  # the trial file that checks the folder
        return 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("sources.csv", ["--format", "csv"]),
        ("sources.npy", ["--format", "npy"]),
        ("kept.npz", ["--save-demixer", "kept.npz"]),
    ],
)
def test_a_result_replaces_an_earlier_one_but_not_somebody_elses_file(cli, party, name, options):
    command = ["separate", party, "-o", ".", "--method", "fast", *options]
    assert cli(*command).status == cli(*command).status == 0
    Path(name).write_text("precious")
    assert "flowbss did not write it" in cli(*command).err
    assert Path(name).read_text() == "precious"


def test_two_spellings_of_one_path_are_one_file(cli, party):
    options = ["--method", "fast", "--save-demixer", "out/source_1.wav"]
    assert "written twice" in cli("separate", party, "-o", "out", *options).err


def test_text_that_the_locale_cannot_show_is_escaped():
    Path("g.yaml").write_text("description: Zoë\nblocks: {}", encoding="utf-8")
    command = [sys.executable, "-m", "flowbss", "graphs", "g.yaml"]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"Zo\\xeb" in subprocess.check_output(command, env=environment)

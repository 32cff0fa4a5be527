import json
import re
from pathlib import Path

import pytest
import soundfile as sf

import flowbss
from flowbss.blocks import BssEval, ReadAudio
from helpers import ROOT, files_in, room_scene

QUICK = ("--set", "iterations=4", "--set", "fft_size=512")


@pytest.fixture
def scenes():
    """Two talkers at two microphones, and at three."""
    for name, microphones in (("two", 2), ("three", 3)):
        scene = room_scene(2, microphones, duration=2)
        Path(name).mkdir()
        sf.write(f"{name}/mix.wav", scene["mixture"].data.T, 8000, "FLOAT")
        sf.write(f"{name}/refs.wav", scene["images"].at(0).data.T, 8000, "FLOAT")
    return "two", "three"


def test_methods_on_recordings_score_as_separate_does(cli, scenes):
    status, out, _ = cli("sweep", "auxiva,oracle_fdica", *scenes, *QUICK, "--json")
    report = json.loads(out)
    assert status == 0
    assert [line["runs"] for line in report["table"]["lines"]] == [2, 2]
    mixture, references = (ReadAudio(path=f"three/{name}.wav")() for name in ("mix", "refs"))
    with pytest.warns(flowbss.FlowWarning, match="not converged"):
        found = flowbss.separate(
            mixture.data, 8000, method="auxiva", sources=2, iterations=4, fft_size=512
        )
    expected = BssEval()(flowbss.Signal(found, 8000), references, mixture).means["sdr_gain"]
    row = report["rows"][1]
    assert (row["method"], row["recording"], row["sdr_gain"]) == ("auxiva", "three", expected)
    assert "not converged" in row["warnings"]
    assert report["rows"][2]["sdr_gain"] > 3


def test_a_broken_recording_fails_alone_and_is_tried_again(cli, scenes):
    whole = Path("two/refs.wav").read_bytes()
    Path("two/refs.wav").write_text("not audio")
    command = ("sweep", "auxiva", *scenes, *QUICK, "-o", "out", "--by", "recording")
    status, out, err = cli(*command, "--chart", "out/chart.png")
    assert status == 1
    assert "1 (1 failed)" in out.splitlines()[1]
    assert re.search("failed: .*recording=two.*cannot read", err)
    written = set(files_in("out"))
    assert written == {
        "chart.png",
        "results.json",
        "rows.csv",
        "rows.jsonl",
        "table.md",
        "table.tex",
    }
    Path("two/refs.wav").write_bytes(whole)
    status, _, err = cli(*command)
    assert status == 0
    assert "1 of 2 runs had been done before" in err


@pytest.mark.parametrize("name", ["rows.csv", "results.json", "table.md", "table.tex", "chart.svg"])
def test_a_sweep_replaces_its_own_files_but_not_somebody_elses(cli, name):
    Path("g.yaml").write_text(
        "blocks: {a: {type: sine}, b: {type: non_gaussianity, in: a}}\noutputs: {shape: b}"
    )
    command = ("sweep", "g.yaml", "-o", ".", *["--chart", name] * name.endswith(".svg"))
    Path(name).write_text(precious := '{"flowbss": 19.8, "table": {}}')
    status, _, err = cli(*command)
    assert (status, f"{name} exists and flowbss did not write it" in err) == (2, True)
    assert Path(name).read_text() == precious
    assert {path.name for path in Path().iterdir()} == {"g.yaml", name}  # before any run
    Path(name).unlink()
    assert cli(*command).status == cli(*command).status == 0


def test_options_make_axes_of_types_pairs_and_lists(cli, scenes):
    options = ["--swap", "ica=per_bin_ica,auxiva", "--seeds", "3,5"]
    options += ["--set", "fft_size,iterations=[256,1],[512,2]", "--set", "stft.window='hann'"]
    rows = json.loads(cli("sweep", "fdica", "two", *options, "--json").out)["rows"]
    assert [(r["ica.type"], r["fft_size"], r["iterations"], r["seed"]) for r in rows] == [
        (kind, size, iterations, seed)
        for kind in ("per_bin_ica", "auxiva")
        for size, iterations in ((256, 1), (512, 2))
        for seed in (3, 5)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("auxiva", "name the folders"),
        ("demo two", "takes no recordings"),
        ("auxiva,auxva two", "did you mean `auxiva`"),
        ("auxiva two/mix.wav", "is not a folder"),
        ("auto auxiva two", "with commas, not spaces"),
        ("auto, auxiva two", "`auto,` lacks a name"),
        ("fdica two --swap ica=auxiva,ilrma --set ica.bases=2", "with `ica` as `auxiva`, "),
        ("auxiva .", "but its subfolders do"),
        ("demo --set rt60=0.1 --set rt60=0.2", "--set names `rt60` twice"),
        ("demo --swap separate=auto --swap separate=fdica", "--swap names `separate` twice"),
        ("demo --set rt60=0.1,0.2 --baseline rt60=0.1 --baseline rt60=0.2", "twice: keep one"),
        ("auxiva two --references truth*", "has no file `truth*`"),
        ("demo --set rt60", "--set rt60: write it as"),
        ("demo --set rt60=0.1,", "--set rt60=0.1,: write it as"),
        ("demo --set rt6=0.1,0.2", "--set: the graph has no parameter `rt6`"),
        ("demo --set threads=2", "it belongs to the run; give `--threads`"),
        ("demo --seeds many", "--seeds: `seeds` must be"),
        ("demo --set rt60=0.1,0.2 --baseline rt60=0.3", "--baseline: the baseline `0.3`"),
        ("demo --by recording", "no recordings"),
        ("demo --chart chart.doc", "`.png`"),
        ("demo --chart chart.png --width 0", "width must be from 1"),
        ("demo --metric bss_eval_images", "was given none"),
        ("auxiva two --metric stft", "--metric: `stft` is no metric"),
        ("demo --jobs 0", "1 or more"),
        ("demo -o two/mix.wav", "cannot write"),
    ],
)
def test_wrong_input_is_one_message(cli, scenes, arguments, message):
    status, out, err = cli("sweep", *arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_the_manuals_section_is_valid(cli):
    manual = (ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    Path("graph.yaml").write_text(re.search("```yaml\n(.*?)```", manual, re.S)[1])
    assert cli("validate", "graph.yaml").status == 0

import os
import shlex
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from flowbss import Graph
from flowbss.authoring.catalogue import block_types
from flowbss.workbench import Session
from flowbss.workbench.forms import form_of
from flowbss.workbench.listening import wire_html
from flowbss.workbench.trials import Span

METHOD = """\
inputs: {mixture: Signal}
blocks:
  zero: {type: center, in: mixture}
  loud: {type: gain, in: zero, db: 0}
outputs: {sources: loud}
"""


def session_of(text, *files, **options):
    Path("work").mkdir(exist_ok=True)
    Path("work/g.yaml").write_text(text)
    return closing(Session("work/g.yaml", files, **options))


def ran(session):
    session.start().result()
    return session.trial


@pytest.fixture
def recording():
    samples = np.random.default_rng(0).uniform(-0.1, 0.1, (70 * 1000, 2))
    sf.write("take 1.wav", samples, 1000, "DOUBLE")
    return samples.T


def test_a_change_repeats_only_what_follows_it_and_a_kept_run_stays_as_it_was(recording):
    with session_of(METHOD, "take 1.wav") as session:
        session.kept = ran(session)
        session.edit(lambda graph: graph.set("loud.db", 20).insert("new", "center", on="loud"))
        assert not session.is_current
        trial, kept = ran(session), session.kept
        assert trial.run.reused == ["zero"]
        wire = kept.counterpart("new", trial.plan)
        assert np.allclose(trial.value("new").data, 10 * kept.value(wire).data)


def test_a_long_recording_is_worked_on_in_a_stretch_and_the_command_does_it_all(recording, cli):
    with session_of(METHOD, "take 1.wav", seed=3, channels="1,0") as session:
        assert (session.span, session.duration) == ((0, 30), 70)
        session.kept, session.span = ran(session), Span(40, 5)
        for trial in (ran(session), session.kept):
            assert np.array_equal(trial.value("mixture").data, recording[::-1, 40_000:45_000])
        assert cli(*shlex.split(session.command())[1:]).status == 0
        assert sf.info("out/source_1.wav").duration == 70
        session.span = Span(80, 5)
        assert "70" in ran(session).error


@pytest.mark.parametrize(
    "entry",
    [
        "{type: read_audio, path: ../take 1.wav}",
        "{type: read_audio, path: [link.wav]}",
        "{type: read_audio, path: ~/nothing.wav}",
        "{type: draw_files, folder: ..}",
        "{type: draw_files, folder: ., count: 1}",
        "{graph: ../other.yaml}",
    ],
)
def test_nothing_is_read_outside_the_graphs_folder(recording, entry):
    Path("other.yaml").write_text("secret: 1")
    Path("work").mkdir()
    Path("work/link.wav").symlink_to("../take 1.wav")
    with session_of(f"blocks:\n  a: {entry}") as session:
        if not session.faults:
            ran(session)
        (fault,) = session.faults
        assert (fault.place.line, "may not read" in fault.message) == (2, True)


def test_files_are_written_only_in_an_output_folder_that_was_asked_for():
    text = "blocks:\n  a: {type: noise}\n  b: {type: write_audio, in: a, path: %s}"
    with session_of(text % "../a.wav") as session:
        assert "only inside the output folder" in session.faults[0].message
    for output, names in [(None, ["work"]), ("out", ["out", "work"])]:
        with session_of(text % "a.wav", output=output) as session:
            assert not ran(session).error
        assert sorted(os.listdir()) == names


def test_without_an_output_folder_plots_are_shown_and_no_file_is_left(monkeypatch):
    text = """\
blocks:
  a: {type: noise, duration: 0.1}
  b: {type: write_audio, in: a, path: a.wav}
  c: {type: plot_waveforms, in: a, path: c.svg}
"""
    monkeypatch.setattr("tempfile.tempdir", "nowhere")
    with session_of(text) as session:
        trial = ran(session)
        assert (trial.error, list(trial.run.seconds)) == ("", ["a", "c"])
        assert trial.plots["c.svg"].startswith("data:image/svg")
        assert trial.run.files[0].is_relative_to("work")
        assert sorted(map(str, Path().rglob("*"))) == ["work", os.path.join("work", "g.yaml")]


def test_opening_a_recording_leaves_an_earlier_result_in_the_working_folder(recording, cli):
    Path("g.yaml").write_text(METHOD)
    assert cli("separate", "take 1.wav", "-o", ".", "--method", "g.yaml").status == 0
    with session_of(METHOD, "take 1.wav") as session:
        assert not ran(session).error
    assert Path("source_1.wav").exists()


def test_a_shipped_graph_is_copied_when_it_is_saved():
    with closing(Session("demo")) as session:
        session.edit(lambda graph: graph.set("rt60", 0.2))
        assert os.listdir() == []
        session.document.save()
    assert Graph.load("demo.yaml") == Graph.load("demo").set("rt60", 0.2)


def test_every_block_has_a_form_with_all_its_parameters():
    entries = "".join(f"  b_{name}: {{type: {name}}}\n" for name in block_types())
    with session_of(f"blocks:\n{entries}") as session:
        for name, block in block_types().items():
            form = form_of(session.draft, f"b_{name}")
            assert [each.name for each in form.parameters] == list(block.model_fields)


def test_each_kind_of_wire_is_shown_in_its_own_way():
    text = """\
blocks:
  voices: {type: demo_speech, rate: 8000, duration: 2}
  mix:    {type: matrix_mixer, in: voices, matrix: [[1, 0.6], [0.5, 1]]}
  unmix:  {type: fastica, in: mix}
  turns:  {type: detect_activity, in: voices}
  stft:   {type: stft, in: voices, size: 256}
  masks:  {type: masks_from_sources, in: [stft, voices]}
  fork:   {type: switch, in: mix, enabled: false}
  curve:  {type: plot_convergence, in: unmix.history}
"""
    shown = {
        "mix.images": "<audio",
        "stft": "<audio",
        "unmix.history": "at iteration",
        "turns": 'class="lane"',
        "masks": "image/png",
        "fork.enabled": "not taken",
    }
    with session_of(text) as session:
        trial = ran(session)
        assert all(sign in wire_html(trial, wire) for wire, sign in shown.items())
        assert trial.plots["curve.png"].startswith("data:image/png")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["demo", "a.wav"], "takes no recording"),
        (["auto", "a.wav"], "a.wav does not exist"),
        (["demp"], "did you mean `demo`?"),
        (["demo"], 'pip install ".[ui]"'),
    ],
)
def test_the_command_refuses(cli, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "nicegui", None)  # as without the extra
    status, _, err = cli("edit", *arguments)
    assert (status, message in err, os.listdir()) == (2, True, [])

from difflib import ndiff
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowbss import FlowError, Graph

TIDY = """\
# Mine.
params:
  size: 512      # samples
  rounds: 5      # few
blocks:
  voices: {type: demo_speech}
  room:   {type: diffuse_room, in: voices}  # small

  # The method.
  stft:   {type: stft, in: room, size: $size}
  ica:    {type: auxiva, in: stft, iterations: $rounds, update: "iss"}
  back:   {type: project_back, in: ica}
  out:    {type: istft, in: back}
  score:  {type: bss_eval, in: {estimate: out, reference: room.images}}
outputs: {sources: out, scores: score}
"""
ODD = """\
--- # Mine.
description: >
  Folded
  text.
params:
    size:      # samples
    rounds: &few 5
blocks:
    voices:
        type: demo_speech   # small
    room: {type: diffuse_room,   # The method.
           in: voices, rt60: 0.2,}
    "stft": &frames
        type: stft
        in:
        - room
        size:
    ica: &base {type: auxiva, in: [stft], iterations: *few}
    twin: {<<: *base, update: iss}
    other: *frames
    back: {type: project_back, in: ica}
    out: {type: istft, in: back}
    score:
        type: bss_eval
        in:
            estimate: out
            reference: room.images
outputs:
    sources: out"""


def changed_lines(graph, text=TIDY):
    lines = ndiff(text.splitlines(), graph.to_yaml().splitlines())
    return [line for line in lines if line[0] == "+"], graph.to_yaml().count("\n") - text.count(
        "\n"
    )


@pytest.mark.parametrize(
    ("edit", "line"),
    [
        (lambda g: g.set("size", 1024), "size: 1024     # samples"),
        (lambda g: g.set("rounds", True), "rounds: true   # few"),
        (
            lambda g: g.set("room.rt60", 0.2),
            "room:   {type: diffuse_room, in: voices, rt60: 0.2}  # small",
        ),
        (
            lambda g: g.set("ica.iterations", 9),
            'ica:    {type: auxiva, in: stft, iterations: 9, update: "iss"}',
        ),
        (lambda g: g.unset("ica.iterations"), 'ica:    {type: auxiva, in: stft, update: "iss"}'),
        (
            lambda g: g.swap("ica", "ilrma"),
            'ica:    {type: ilrma, in: stft, iterations: $rounds, update: "iss"}',
        ),
        (lambda g: g.rewire("out", "ica"), "out:    {type: istft, in: ica}"),
        (lambda g: g.with_output("scores", None), "outputs: {sources: out}"),
    ],
)
def test_one_change_is_one_line(edit, line):
    lines, growth = changed_lines(edit(Graph.from_yaml(TIDY)))
    assert ([each[1:].strip() for each in lines], growth) == ([line], 0)


def test_a_block_that_is_inserted_and_removed_leaves_the_text_as_it_was():
    graph = Graph.from_yaml(TIDY).insert("dry", "wpe", on="stft", taps=4)
    assert changed_lines(graph)[0] == [
        "+   dry:    {type: wpe, in: stft, taps: 4}",
        '+   ica:    {type: auxiva, in: dry, iterations: $rounds, update: "iss"}',
    ]
    graph.validate()
    assert Graph.from_yaml(graph.to_yaml()).remove("dry").to_yaml() == TIDY


def test_who_reads_an_inserted_block():
    graph = Graph.from_yaml(TIDY)
    everyone = graph.insert("loud", "gain", on="out.out").definition
    assert (everyone.outputs["sources"], everyone.nodes["score"].wires["estimate"]) == ("loud",) * 2
    one = graph.insert("loud", "gain", on="out", before="score").definition
    assert (one.outputs["sources"], one.nodes["score"].wires["estimate"]) == ("out", "loud")
    assert changed_lines(graph.insert("keep", "write_audio", on="out", path="{n}.wav")) == (
        ["+   keep:   {type: write_audio, in: out, path: '{n}.wav'}"],
        1,
    )


def test_removing_never_moves_a_wire_to_another_port_or_output():
    graph = Graph.from_yaml(TIDY)
    assert graph.remove("score").definition.outputs == {"sources": "out"}
    listed = Graph.from_yaml(
        TIDY.replace("{estimate: out, reference: room.images}", "[voices, out]")
    )
    assert listed.remove("voices").definition.nodes["score"].wires == {"reference": "out"}
    assert Graph.from_yaml(TIDY.replace("project_back", "typo")).remove("back").plan()


EDITS = [
    lambda g: g.set("size", 256),
    lambda g: g.set("rounds", [1, {"a": "b, c: #d"}]),
    lambda g: g.set("ica.iterations", 7),
    lambda g: g.set("ica.tolerance", "two\nlines"),
    lambda g: g.set("stft.size", "é 🎙"),
    lambda g: g.set("stft.overlap", 0.5),
    lambda g: g.set("voices.count", 3),
    lambda g: g.unset("stft.size"),
    lambda g: g.unset("room.rt60"),
    lambda g: g.unset("ica.iterations"),
    lambda g: g.swap("back", "fast"),
    lambda g: g.swap("back", "fast").embed("back"),
    lambda g: g.remove("ica"),
    lambda g: g.remove("stft"),
    lambda g: g.remove("voices"),
    lambda g: g.insert("new", "center", on="room"),
    lambda g: g.rewire("score", mixture="room", reference=None),
    lambda g: g.with_output("sources", None),
    lambda g: g.with_output("more", "room.images"),
]


@settings(max_examples=30)
@given(st.sampled_from([TIDY, ODD]), st.lists(st.sampled_from(EDITS), min_size=1, max_size=4))
def test_any_edits_of_any_layout_keep_the_meaning_and_the_comments(text, edits):
    graph = Graph.from_yaml(text)
    for edit in edits:
        try:
            graph = edit(graph)
        except FlowError as error:
            assert "there is no" in str(error) or "already" in str(error)  # noqa: PT017
    written = graph.to_yaml()  # it would warn if it gave up the layout
    assert Graph.from_yaml(written) == graph
    assert all(comment in written for comment in ("# Mine.", "# samples", "# The method."))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_keeps_its_comments(encoding):
    Path("g.yaml").write_text(TIDY, encoding=encoding, newline="\r\n")
    Graph.load("g.yaml").set("size", 256).save("g.yaml")
    assert Path("g.yaml").read_text() == TIDY.replace("512", "256")


def test_a_subgraph_is_rewired_once_it_is_embedded():
    graph = Graph.from_yaml("inputs: {x: Signal}\nblocks:\n  s: {graph: auxiva, in: x}  # why\n")
    with pytest.raises(FlowError, match="embed it"):
        graph.insert("s.dry", "wpe", on="s.stft")
    embedded = Graph.from_yaml(graph.embed("s").to_yaml())
    assert embedded.validate().tasks == graph.validate().tasks
    edited = embedded.insert("s.dry", "wpe", on="s.stft")
    assert "s.dry" in [task.name for task in edited.validate().tasks]
    assert edited.remove("s.dry") == embedded
    assert "# why" in edited.to_yaml()
    lines, growth = changed_lines(embedded.set("s.stft.overlap", 0.5), embedded.to_yaml())
    assert (lines[0].split()[:4], len(lines), growth) == (["+", "stft:", "{type:", "stft,"], 1, 0)


def test_replacements_are_those_whose_wires_fit():
    graph = Graph.from_yaml(TIDY)
    assert {"ilrma", "per_bin_ica"} <= set(found := graph.replacements("ica"))
    assert not {"istft", "refine", "write_audio", "bss_eval"} & set(found)
    assert "center" not in graph.replacements("room")  # it gives no `images`
    assert {"fast", "ilrma"} <= set(Graph.load("demo").replacements("separate"))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.insert("ica", "wpe", on="stft"), "already has a `ica`"),
        (lambda g: g.insert("x", "wpee", on="stft"), "did you mean `wpe`"),
        (lambda g: g.insert("x", "wpe", on="stfft"), "did you mean `stft`"),
        (lambda g: g.insert("x", "wpe", on="stft", before="out"), "does not read"),
        (lambda g: g.rewire("score", refrence="room"), "did you mean `reference`"),
        (lambda g: g.remove("ica.x"), "not a subgraph"),
    ],
)
def test_a_wrong_edit_is_refused(edit, message):
    with pytest.raises(FlowError, match=message):
        edit(Graph.from_yaml(TIDY))

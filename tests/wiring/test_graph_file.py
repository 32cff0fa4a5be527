from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowbss import FlowError, Graph, GraphError, Signal
from flowbss.blocks import FirMixer, Gain, SelectChannels, Stack, Trim
from flowbss.wiring import graph_file

CLEAN = """\
description: Un café
params: {level: 1e-4}
blocks:
  tone:
    type: sine
    amplitude: $level
outputs: {sound: tone}
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f'version: "1"\n{CLEAN}'.encode(),
        f"---\n# a note\n{CLEAN}\n\n".encode(),
        CLEAN.replace("type: sine", "<<: {type: sine}").encode(),
        CLEAN.replace("1e-4", "0.0001").replace("sine", "'sine'  ").encode(),
    ],
)
def test_a_file_as_people_save_it_is_the_clean_graph(saved):
    Path("g.yaml").write_bytes(saved)
    assert Graph.load("g.yaml") == Graph.from_yaml(CLEAN)
    assert Graph.load("g.yaml").definition.params == {"level": 1e-4}


BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 8)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "g.yaml:1: is empty"),
        ("- a\n- b", "g.yaml:1: is not a graph"),
        (CLEAN.replace("    type", "\ttype"), "g.yaml:5: .*found a tab"),
        (CLEAN + "params: {}", "g.yaml:8: `params` is already on line 2"),
        (CLEAN.replace("1e-4}", "1e-4"), "g.yaml:3: .*starts on line 2"),
        ("version: 2\nblocks: {}", "g.yaml:1: .*format version 1, not 2"),
        ("blocks: !!python/object/apply:os.system [ls]", "g.yaml:1: .*remove the tag"),
        ("blocks: &a [*a]", "alias contains itself"),
        ("- " * 5000, "levels deep"),
        (BOMB, "aliases expand"),
        ("#" * 1_000_001, "over the limit"),
        (CLEAN.encode("cp1252"), "UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_broken_file_gets_its_cause(saved, message):
    Path("g.yaml").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    with pytest.raises(GraphError, match=message):
        Graph.load("g.yaml")


@pytest.mark.parametrize("name", graph_file.shipped_graphs())
def test_every_shipped_graph_survives_the_round_trip(name):
    graph = Graph.load(name)
    assert graph.to_yaml() == graph_file.find(name).read_text(encoding="utf-8")
    assert Graph.from_yaml(anew := graph_file.dumps(graph.definition)) == graph
    assert anew.startswith("version: 1\n")


numbers = st.floats(-300, 300)
awkward_text = st.sampled_from(
    ["1e-4", "null", "no", "$x", "$$", "a: b", "<<", "=", "2001-01-01", "~"]
)
text = awkward_text | st.text(max_size=8)
names = st.sampled_from(["null", "true", "é", "a-b", "_1", "type", "y"]) | st.from_regex(
    r"[a-z]{1,4}", fullmatch=True
)
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | text.map(lambda t: t.replace("$", "$$")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=2),
    max_leaves=5,
)
blocks = st.one_of(
    st.builds(Gain, db=numbers | st.lists(numbers, max_size=3)),
    st.builds(Trim, duration=st.none() | st.floats(1e-9, 1e20)),
    st.builds(SelectChannels, channels=st.lists(text | st.integers(0, 9), min_size=1, max_size=3)),
    st.just(FirMixer(filters=[["1 - 0.4z^-25", [1, 2.5], 3]])),
    st.just(Stack()),
    st.just(Graph.load("fast")),
)


@pytest.mark.parametrize("odd", ["\x85", "a\x85b", "\u2028x", "x\u2029", "a\nb", "a\rb"])
def test_text_with_any_kind_of_line_break_loads_again(odd):
    graph = Graph(odd, {"knob": odd, "knobs": {odd: [odd]}})
    assert Graph.from_yaml(graph.to_yaml()) == graph
    edited = Graph.from_yaml("params: {knob: 1}  # kept\nblocks: {}").set("knob", odd)
    assert Graph.from_yaml(edited.to_yaml()) == edited


@given(text, values, st.dictionaries(names, blocks, max_size=4), st.randoms())
def test_any_built_graph_loads_again_as_an_equal_graph(description, value, chosen, random):
    graph = Graph(description, {"knob": value})
    wires = [graph.add_input("mixture", Signal)]
    for name, block in chosen.items():
        wires.append(graph.add(name, block, random.choice(wires)))
    graph.add_output("last", wires[-1])
    again = Graph.from_yaml(graph.to_yaml())
    assert again == graph
    assert [task.block for task in again.validate().tasks] == [
        t.block for t in graph.validate().tasks
    ]


PIECES = [
    "blocks",
    "params",
    "inputs",
    "outputs",
    "type",
    "graph",
    "in",
    "sine",
    "stack",
    "auto",
    "a",
]
PIECES += [
    ": ",
    ", ",
    "{",
    "}",
    "[",
    "]",
    "\n",
    "  ",
    "&a ",
    "*a",
    "$a",
    "!!int ",
    "? ",
    "- ",
    "1",
    ".",
]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_a_graph_or_a_flow_error(text):
    for candidate in (text, f"blocks: {{a: {{{text}}}}}"):
        with suppress(FlowError):
            assert Graph.from_yaml(candidate).validate().tasks is not None


def test_parameters_that_multiply_through_subgraphs_are_refused():
    for level in range(8):
        block = f"{{graph: g{level + 1}.yaml, p: [{', '.join(['$p'] * 12)}]}}"
        Path(f"g{level}.yaml").write_text(f"params: {{p: 1}}\nblocks: {{a: {block}}}")
    Path("g8.yaml").write_text("params: {p: 1}\nblocks: {a: {type: sine}}")
    with pytest.raises(GraphError, match=r"g4\.yaml:2: .* grows to over 100,000 values"):
        Graph.load("g0.yaml").validate()


@pytest.mark.parametrize("width", [1, 12])
def test_parameters_that_grow_within_one_graph_are_refused(width):
    params = "".join(f"  p{n + 1}: [{', '.join([f'$p{n}'] * width)}]\n" for n in range(1500))
    with pytest.raises(GraphError, match="grows to over"):
        Graph.from_yaml(f"params:\n  p0: 1\n{params}blocks: {{a: {{type: sine}}}}").validate()


def test_a_list_of_mappings_is_merged_with_the_first_winning():
    text = """blocks:
      a: &a {type: sine, frequency: 5}
      b: &b {type: square, frequency: 7, duration: 2}
      c: {<<: [*a, *b], amplitude: 3}"""
    node = Graph.from_yaml(text).definition.nodes["c"]
    assert (node.type, node.params) == ("sine", {"frequency": 5, "duration": 2, "amplitude": 3})
    with pytest.raises(GraphError, match="`<<` takes a mapping"):
        Graph.from_yaml(text.replace("*b", "b"))

from pathlib import Path

import pytest

from flowbss import Graph, GraphError

FIVE_MISTAKES = """\
blocks:
  voices: {type: demo_speech, count: 9}
  mix:    {type: matrix_mixer, in: voices}
  ica:    {type: per_bin_ica, in: mix}
  align:  {type: align_permutation, in: ica}
  scale:  {type: project_back, in: align, refrence: 0}
  out:    {type: istft, in: scales}
"""


def faults(text):
    Path("g.yaml").write_text(text)
    with pytest.raises(GraphError) as caught:
        Graph.load("g.yaml").validate()
    return [str(fault) for fault in caught.value.faults]


def test_five_mistakes_get_five_messages_with_their_lines():
    assert faults(FIVE_MISTAKES) == [
        "g.yaml:2: `voices`: `count` must be less than or equal to 5, not 9",
        "g.yaml:4: `ica` takes a Spectrogram but `mix` gives a Signal: put an `stft` between them",
        "g.yaml:5: `align`: there is no block type `align_permutation`: "
        "did you mean `align_permutations`?",
        "g.yaml:6: `scale` has no parameter `refrence`: did you mean `reference`?",
        "g.yaml:7: `out` reads `scales`, but there is no block `scales`: did you mean `scale`?",
    ]


def test_faults_of_shape_come_together_with_the_others():
    found = faults(
        "descripton: x\nblocks:\n  a: {type: sine, rate: 0}\n  a: {type: sine}\n  b: 3\n"
    )
    assert [fault.split(":")[1] for fault in found] == ["1", "3", "4", "5"]


@pytest.mark.parametrize(
    ("lines", "line", "message"),
    [
        ("b: {type: stft}", 3, "missing its input `signal`"),
        ("b: {type: stft, in: {signl: a}}", 3, "no input `signl`: did you mean `signal`"),
        ("b: {type: center, in: [a, a]}", 3, "takes only `signal`"),
        ("b: {type: stft, in: {signal: [a, a]}}", 3, "not a list"),
        ("b: {type: stft, in: a.image}", 3, "`a` has no output `image`"),
        ("b: {type: resample, in: a}", 3, "needs the parameter `rate`"),
        ("b: {type: resample, in: a, rat: 8}", 3, "did you mean `rate`"),
        ("b: {type: resample, in: a, rate: $r}", 3, "`$r`, which is not a parameter"),
        ("b:\n    type: stft\n    in: a\n    size: 1", 6, "greater than or equal to 2"),
        ("b: {type: stft, in: a, size: 64, hop: 64}", 3, "use a `hop` of 32 or less"),
        ("b: {type: gain, in: c}\n  c: {type: gain, in: b}", 3, "(b -> c -> b)"),
        ("b: {type: gain, in: b}", 3, "(b -> b)"),
        ("b: {type: whiten, in: a}\n  c: {type: istft, in: b}", 4, "`b` gives a Signal"),
        ("b: {type: write_audio, in: a, path: a.wav}\n  c: {type: gain, in: b}", 4, "no output"),
        ("b: {type: read_audio, path: none.wav}", 3, "none.wav, which does not exist"),
        ("b: {type: write_audio, in: a, path: ../a.wav}", 3, "only inside the output folder"),
        ("b: {type: write_audio, in: a, path: /tmp/a.wav}", 3, "only inside the output folder"),
        ("b: {type: fir_mixer, in: a, filters: [['1 + y']]}", 3, 'from "+ y" on'),
        ("b: {graph: auxva, in: a}", 3, "did you mean `auxiva`"),
        ("b: {graph: auxiva, in: a, fftsize: 8}", 3, "did you mean `fft_size`"),
        ("b: {graph: auxiva, in: a, fft_size: 1}", 3, "`b.stft`: `size` must be"),
        ("b: {graph: auto, in: a, fft_size: 1}", 3, "(from `$fft_size`)"),
        ("b: {graph: g.yaml}", 3, "g.yaml includes itself"),
        ("b: {type: fdica, in: a}", 3, "write `graph: fdica`"),
        ("b: {graph: stft, in: a}", 3, "it is a block"),
        ("b: {type: stft, in: a, size:64}", 3, "a space after the colon"),
        ("b: {type: stft, in: a, size: n}\nparams: {n: 8}", 3, "did you mean `$n`"),
        ("b: {type: stft in: a}", 3, "is a comma missing"),
        ("b: {type: sine}\ndescription: Test: two", 4, "in quotes"),
        ("b.c: {type: sine}", 3, "cannot be a name"),
        ("b: {in: a}", 3, "needs either `type:`"),
        ("b: {type: gain, in: 3}", 3, "`in` must be a name"),
        ("b: {type: sine}\noutputs: {x: c}", 4, "the output `x` reads `c`"),
        ("b: {type: sine}\ninputs: {x: Sgnal}", 4, "did you mean `Signal`"),
        ("b: {type: sine}\nparams: {seed: 1}", 4, "reserved"),
    ],
)
def test_one_mistake_gets_one_message(lines, line, message):
    (fault,) = faults(f"blocks:\n  a: {{type: sine}}\n  {lines}\n")
    assert fault.startswith(f"g.yaml:{line}: ")
    assert message in fault


def test_a_fault_inside_a_subgraph_has_that_files_line():
    Path("sub.yaml").write_text("blocks:\n\n  tone: {type: sine, rate: 0}\n")
    (fault,) = faults("blocks: {a: {graph: sub.yaml}}")
    assert "sub.yaml:3: `a.tone`" in fault


def test_subgraphs_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr("flowbss.wiring.validation.MAX_BLOCKS", 200)
    Path("0.yaml").write_text("blocks: {a: {type: sine}}")
    for n in range(1, 13):
        uses = ", ".join(f"b{k}: {{graph: {n - 1}.yaml}}" for k in range(10))
        Path(f"{n}.yaml").write_text(f"blocks: {{{uses}}}")
    (fault,) = faults("blocks: {a: {graph: 12.yaml}}")
    assert "over 200 blocks" in fault

import inspect
from typing import NamedTuple

import numpy as np
import pytest
from pydantic import Field

import flowbss.blocks
from flowbss import Block, Context, FlowError, Graph, Signal
from flowbss.authoring import registry
from flowbss.blocks import Istft, Noise, Stack, Stft

ONES = Signal(np.ones((1, 100)), 100)


class Halves(NamedTuple):
    first: Signal
    second: Signal


class CutInTwo(Block):
    at: int = Field(10, ge=1)

    def run(self, signal: Signal, context: Context) -> Halves:
        return Halves(*map(signal.with_data, np.split(signal.data, [self.at], axis=1)))


def test_a_call_gives_the_first_output_and_all_outputs_gives_each():
    assert CutInTwo()(ONES).length == 10
    assert CutInTwo(at=30).all_outputs(signal=ONES)["second"].length == 70


def test_a_class_is_usable_from_yaml_once_it_is_defined():
    text = "blocks: {a: {type: sine}, b: {type: cut_in_two, in: a, at: 5}}\noutputs: {x: b.first}"
    assert Graph.from_yaml(text).run()["x"].length == 5


def test_a_list_port_takes_a_list_or_several_arguments():
    assert Stack()(ONES, ONES, ONES).channels == Stack()([ONES, ONES, ONES]).channels == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Stft(size=1), "`size` must be greater than or equal to 2, not 1"),
        (lambda: Stft(sise=8), "no parameter `sise`: did you mean `size`"),
        (lambda: Stft(window="han"), "'hann'.*not 'han'"),
        (lambda: Stft(ms=np.nan), "finite"),
        (lambda: Istft()(ONES), "takes a Spectrogram but the call gives a Signal: put an `stft`"),
        (lambda: Stft()(ONES.data), r"wrap it as flowbss.Signal\(array, rate\)"),
        (lambda: Stft()(), "missing its input `signal`"),
        (lambda: Stft()(ONES, ONES, ONES), "takes only `signal`"),
        (lambda: Noise()(seed=-1), "seed must be"),
    ],
)
def test_a_wrong_call_is_a_flow_error(call, message):
    with pytest.raises(FlowError, match=message):
        call()


def test_a_block_cannot_pass_on_a_nan_or_the_wrong_type():
    class Spoil(Block):
        def run(self, signal: Signal) -> Signal:
            return signal.with_data(signal.data * np.nan)

    class Lie(Block):
        def run(self, signal: Signal) -> Signal:
            return signal.data

    with pytest.raises(FlowError, match="`spoil`: channel 0 is nan"):
        Spoil()(ONES)
    with pytest.raises(FlowError, match="`lie`: returned ndarray in place of Signal"):
        Lie()(ONES)


def test_reserved_words_cannot_be_parameters():
    with pytest.raises(FlowError, match="`seed`: it is reserved"):
        type("Seeded", (Block,), {"__annotations__": {"seed": int}, "__module__": __name__})


@pytest.mark.parametrize("block", registry.builtin_types().values(), ids=lambda b: b.type_name)
def test_every_shipped_block_is_described_and_importable(block):
    assert block.summary()
    assert all(field.description for field in block.model_fields.values())
    assert getattr(flowbss.blocks, block.__name__) is block
    assert block.ports().inputs or block.ports().outputs


def test_one_value_in_place_of_several_is_refused():
    class _Forgetful(Block):
        def run(self, signal: Signal) -> Halves:
            return signal

    with pytest.raises(FlowError, match="returned Signal in place of `first`, `second`"):
        _Forgetful()(ONES)


def test_generic_outputs_take_the_type_that_run_gives_them():
    assert flowbss.blocks.Sobi.ports().outputs["sources"].kinds == (Signal,)


def test_a_signature_lists_the_parameters_before_any_block_is_made():
    class _Fresh(Block):
        needed: int
        size: int = 4

        def run(self) -> None: ...

    assert str(inspect.signature(_Fresh)) == "(*, needed: int, size: int = 4)"
    assert "inputs" in inspect.signature(_Fresh(needed=1)).parameters
    assert list(inspect.signature(_Fresh).parameters) == ["needed", "size"]

import json
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from flowbss import Graph
from flowbss.authoring import catalogue, registry
from flowbss.wiring import graph_file
from flowbss.wiring.schema import graph_schema
from flowbss.wiring.sweep_section import KEYS


@pytest.fixture(scope="module")
def schema():
    with pytest.MonkeyPatch.context() as patch:  # without the blocks that other tests define
        patch.setattr(catalogue, "block_types", registry.builtin_types)
        return graph_schema()


def errors(schema, text):
    document = YAML(typ="safe").load(text)
    return [error.message for error in Draft7Validator(schema).iter_errors(document)]


def test_it_is_a_schema_with_every_section(schema):
    Draft7Validator.check_schema(schema)
    assert tuple(schema["properties"]) == graph_file.SECTIONS
    assert tuple(schema["properties"]["sweep"]["properties"]) == tuple(KEYS)


@pytest.mark.parametrize("name", graph_file.shipped_graphs())
def test_every_shipped_graph_passes(schema, name):
    assert errors(schema, graph_file.find(name).read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "entry",
    [
        "{type: stft, size: $n}",
        "{type: fir_mixer, filters: [[$a, '1 - z^-1'], [[1, $b], 1]]}",
        "{graph: auto, fft_size: 512, ica.type: auxiva}",
        "{graph: mine.yaml, anything: 1}",
        "{graph: {blocks: {b: {type: stft}}}}",
    ],
)
def test_passes(schema, entry):
    assert errors(schema, f"blocks: {{a: {entry}}}") == []


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("blocks: {a: {type: auxiva, iteratons: 5}}", "iteratons"),
        ("blocks: {a: {type: auxva}}", "auxva"),
        ("blocks: {a: {type: auxiva, iterations: -1}}", "-1"),
        ("blocks: {a: {type: auxiva, model: gaus}}", "gaus"),
        ("blocks: {a: {type: auxiva, iterations: $$n}}", "$$n"),
        ("blocks: {a: {type: write_audio}}", "path"),
        ("blocks: {a: {type: bss_eval, in: {estmate: b}}}", "estmate"),
        ("blocks: {a: {graph: auto, fftsize: 512}}", "fftsize"),
        ("blocks: {a: {graph: {blocks: {b: {type: stft, sise: 4}}}}}", "sise"),
        ("blocks: {a: {in: b}}", "'in'"),
        ("blocks: {a.b: {type: stft}}", "a.b"),
        ("blocks: {}\nouputs: {}", "ouputs"),
        ("blocks: {}\nsweep: {seed: 3}", "seed"),
        ("blocks: {}\nsweep: {stats: [mode]}", "mode"),
        ("blocks: {}\nsweep: {axes: {size: 3}}", "3"),
    ],
)
def test_fails_as_validation_does(schema, cli, text, culprit):
    assert any(culprit in message for message in errors(schema, text))
    Path("g.yaml").write_text(text)
    assert cli("validate", "g.yaml").status == 2


def test_a_saved_graph_passes(schema):
    assert errors(schema, Graph.load("demo").swap("separate.ica", "auxiva").to_yaml()) == []


def test_hover_help_has_the_meaning_the_range_and_the_default(schema):
    keys = schema["definitions"]["block.ilrma"]["properties"]
    assert "spectrogram (Spectrogram)" in keys["type"]["description"]
    assert keys["bases"]["description"].startswith(
        catalogue.find("ilrma").model_fields["bases"].description
    )
    assert "Takes integer >= 1" in keys["bases"]["description"]
    assert keys["bases"]["default"] == catalogue.find("ilrma")().bases


def test_the_command_writes_it(schema, cli, monkeypatch):
    monkeypatch.setattr(catalogue, "block_types", registry.builtin_types)
    assert cli("schema", "-o", "flowbss.wiring.schema.json").status == 0
    assert json.loads(Path("flowbss.wiring.schema.json").read_text()) == schema

"""The keys of a graph file's `sweep:` section. Both the schema and the sweeps read them here."""

from typing import Any

STATS = ("mean", "median", "sd", "min", "max")
MAX_RUNS = 1_000_000  # every run is listed in memory before the first one starts


def _names(description: str, **item: Any) -> dict[str, Any]:
    name = item or {"type": "string"}
    return {"description": description, "anyOf": [name, {"type": "array", "items": name}]}


_CASES = {"type": "object", "additionalProperties": {"type": "object"}, "minProperties": 1}

KEYS = {  # with the JSON Schema of each one's value
    "axes": {
        "description": "What to vary: `fft_size: [1024, 2048]`, `ica.type: [...]`, paired "
        "values under `a, b`, or named cases that each have their own changes.",
        "type": "object",
        "additionalProperties": {"anyOf": [{"type": "array", "minItems": 1}, _CASES]},
    },
    "seeds": {
        "description": "How many seeds, or a list of them.",
        "anyOf": [
            {"type": "integer", "minimum": 1, "maximum": MAX_RUNS},
            {"type": "array", "items": {"type": "integer", "minimum": 0}, "minItems": 1},
        ],
    },
    "average": _names("Axes to average over, as seeds and recordings are."),
    "by": _names("`seed` or `recording`, to give each a line of its own."),
    "metrics": {
        "description": "More blocks to score recordings with: a type, or `{type: ..., ...}`.",
        "type": ["string", "object", "array"],
    },
    "figures": _names("The figures to show, such as `sdr`, `stoi` and `seconds`."),
    "stats": _names("What to show of each figure.", enum=list(STATS)),
    "baseline": {"description": "Add paired differences from `axis: value`.", "type": "object"},
}

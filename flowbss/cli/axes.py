"""Reading the options of `flowbss sweep` as the `sweep:` section that they stand for."""

from typing import Any

from flowbss.errors import FlowError, Place
from flowbss.experiments.labels import split_names
from flowbss.wiring.yaml_text import Section, value_of


def section_of(
    methods: list[str],
    swaps: list[str],
    sets: list[str],
    seeds: str | None,
    baseline: list[str] | None,
    metrics: list[str] | None,
    lists: dict[str, str | None],
) -> Section:
    """The options as a `sweep:` section, each with its name in place of a line."""
    section, axes = Section(), Section()
    if len(methods) > 1:
        axes["method"] = methods
    for option, suffix, assignments in (("--swap", ".type", swaps), ("--set", "", sets)):
        for key, values in _each_assigned(option, assignments).items():
            axes[key + suffix], axes.places[key + suffix] = values, Place(option)
    section["axes"] = axes
    if seeds is not None:
        section["seeds"] = value_of(f"[{seeds.strip('[]')}]" if "," in seeds else seeds)
    if baseline:
        pairs = _each_assigned("--baseline", baseline).items()
        section["baseline"] = {key: many[0] if len(many) == 1 else many for key, many in pairs}
    if metrics:
        section["metrics"] = list(map(value_of, metrics))
    section |= {key: list(split_names(names)) for key, names in lists.items() if names is not None}
    section.places = {key: Place(f"--{key}") for key in section if key != "axes"}
    section.places["metrics"] = Place("--metric")
    return section


def _each_assigned(option: str, assignments: list[str]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, values = _assigned(option, assignment)
        if key in found:
            fix = "keep one" if option == "--baseline" else f"list its values once, as {key}=A,B"
            raise FlowError(f"{option} names `{key}` twice: {fix}")
        found[key] = values
    return found


def _assigned(option: str, assignment: str) -> tuple[str, list[Any]]:
    """The key and the values of `key=a,b`. Commas inside brackets or quotes part nothing."""
    key, equals, written = assignment.partition("=")
    parts, depth, quote = [""], 0, ""
    for character in written:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"" and (depth or not parts[-1].strip()):
            quote = character
        elif character == "," and not depth:
            parts.append("")
            continue
        else:
            depth += (character in "[{") - (character in "]}")
        parts[-1] += character
    try:
        if not equals or not all(map(str.strip, parts)):
            raise FlowError("write it as NAME=VALUE or NAME=VALUE,VALUE, with no spaces")
        return key.strip(), [value_of(part.strip()) for part in parts]
    except FlowError as error:
        raise FlowError(f"{option} {assignment}: {error}") from None

"""YAML text to plain values that remember their lines, and back.

A graph file is data: tags are refused, and size, depth and aliases are bounded.
"""

import codecs
import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from flowbss.authoring.paths import Located
from flowbss.errors import Fault, GraphError, Place

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 500_000  # counted after aliases are expanded

_TAG = "tag:yaml.org,2002:"
_NUMBERS_AND_FLAGS = {f"{_TAG}{name}" for name in ("int", "float", "bool", "null")}
_TEXT = {f"{_TAG}{name}" for name in ("str", "timestamp", "merge", "value")}


class Section(dict[str, Any]):
    """A mapping that knows where each of its keys stands."""

    def __init__(self) -> None:
        super().__init__()
        self.places: dict[str, Place] = {}


def parse(text: str | bytes, source: str, folder: Path | None) -> tuple[Any, list[Fault]]:
    """The value in `text`, and the faults that did not stop the reading.

    `source` names the text in messages, and paths in it will be relative to `folder`.
    """
    if len(text) > MAX_BYTES:
        raise GraphError([Fault(Place(source), f"is over the limit of {MAX_BYTES:,} bytes")])
    reader = _Reader(source, folder)
    try:
        root = reader.yaml.compose(text)
    except RecursionError:
        raise reader.too_deep(Place(source)) from None
    except (YAMLError, ValueError, AssertionError, OverflowError) as error:
        raise GraphError([_syntax_fault(error, source)]) from None
    return (None if root is None else reader.value(root, 0)), reader.faults


def value_of(text: str) -> Any:
    """A value from the command line or a form, read as YAML: `50`, `null`, `[a.wav, b.wav]`."""
    try:
        value, _ = parse(text, "", None)
    except GraphError:
        if text.startswith("["):
            raise
        value = {}
    # Bare text stays whole: in a file's name, `#`, `: ` and `{n}` are not YAML.
    is_bare = isinstance(value, str | dict) and not text.startswith(("'", '"'))
    return Located.at(None, text) if is_bare and text[:1] + text[-1:] != "{}" else value


def encoding_of(content: bytes) -> str:
    """UTF-16 if its mark leads, or else UTF-8. With either, a mark decodes as U+FEFF."""
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return marks.get(content[:2], "utf-8")


def decoded(content: str | bytes) -> str:
    """A file's text without a byte order mark, and with `\\n` ending its lines."""
    text = content if isinstance(content, str) else content.decode(encoding_of(content))
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


class _Reader:
    def __init__(self, source: str, folder: Path | None) -> None:
        self.yaml = YAML(typ="safe", pure=True)
        self.source, self.folder = source, folder
        self.faults: list[Fault] = []
        self.count = 0

    def value(self, node: Node, depth: int) -> Any:
        place = Place(self.source, node.start_mark.line + 1)
        self.count += 1
        if depth > MAX_DEPTH:
            raise self.too_deep(place)
        if self.count > MAX_VALUES:
            raise GraphError([Fault(place, f"aliases expand to over {MAX_VALUES:,} values")])
        tag = str(node.tag)
        if isinstance(node, MappingNode) and tag == f"{_TAG}map":
            return self.section(node, depth)
        if isinstance(node, SequenceNode) and tag == f"{_TAG}seq":
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node.value, str) and tag in _TEXT:
            return Located.at(self.folder, node.value)
        if isinstance(node.value, str) and tag in _NUMBERS_AND_FLAGS:
            try:
                return self.yaml.constructor.construct_object(node)
            except (ValueError, LookupError):
                raise GraphError([Fault(place, f"cannot read `{node.value[:40]}`")]) from None
        raise GraphError([Fault(place, f"a graph file is plain data: remove the tag `{tag}`")])

    def section(self, node: MappingNode, depth: int) -> Section:
        section, merged = Section(), []
        for key_node, value_node in node.value:
            place = Place(self.source, key_node.start_mark.line + 1)
            key, value = key_node.value, self.value(value_node, depth + 1)
            if not isinstance(key, str):
                self.faults.append(Fault(place, "a key must be a name, not a list or a mapping"))
            elif key_node.tag == f"{_TAG}merge":
                given = value if isinstance(value, list) else [value]
                merged += [each for each in given if isinstance(each, Section)]
                if not all(isinstance(each, Section) for each in given):
                    self.faults.append(Fault(place, "`<<` takes a mapping, or a list of mappings"))
            elif key in section:
                first = section.places[key].line
                self.faults.append(Fault(place, f"`{key}` is already on line {first}: keep one"))
            else:
                section[key], section.places[key] = value, place
        for defaults in merged:
            for key in [key for key in defaults if key not in section]:
                section[key], section.places[key] = defaults[key], defaults.places[key]
        return section

    def too_deep(self, place: Place) -> GraphError:
        message = f"nests over {MAX_DEPTH} levels deep, or an alias contains itself"
        return GraphError([Fault(place, message)])


def _syntax_fault(error: Exception, source: str) -> Fault:
    mark, opened = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    if mark is None:
        reason = str(error).partition("\n")[0]
        return Fault(Place(source), f"is not YAML text in UTF-8 or UTF-16: {reason}")
    problem = str(getattr(error, "problem", error))
    if re.search(r"'\\t'", problem):
        problem = "found a tab; YAML takes only spaces here"
    elif problem.startswith("mapping values are not allowed"):
        problem = (
            "found a second `: `; put text that has one in quotes, or check the indentation and "
            "that the spaces are plain ones"
        )
    elif problem.startswith("expected ',' or") and opened and opened.line == mark.line:
        problem += "; is a comma missing, or does text with `{`, `[` or `: ` need quotes?"
    elif opened is not None and opened.line != mark.line:
        problem += f" ({getattr(error, 'context', '')} that starts on line {opened.line + 1})"
    return Fault(Place(source, mark.line + 1), f"not valid YAML: {problem}")


def inline(value: Any) -> Any:
    """`value`, marked to be written on one line."""
    if isinstance(value, dict):
        marked: Any = CommentedMap({key: inline(item) for key, item in value.items()})
    elif isinstance(value, list):
        marked = CommentedSeq(map(inline, value))
    else:
        return str(value) if isinstance(value, str) else value
    marked.fa.set_flow_style()
    return marked


def dump(document: dict[str, Any]) -> str:
    """YAML text that `parse` reads back as `document`."""
    yaml, text = YAML(), io.StringIO()
    yaml.width = MAX_BYTES
    yaml.representer.add_representer(
        type(None), lambda representer, _: representer.represent_scalar(f"{_TAG}null", "null")
    )
    yaml.representer.add_representer(str, _represent_text)
    yaml.dump(document, text)
    return text.getvalue()


def _represent_text(representer: Any, text: str) -> Any:
    """Unicode's own line breaks survive only as escapes, which need double quotes."""
    style = '"' if re.search("[\x85\u2028\u2029]", text) else None
    return representer.represent_scalar(f"{_TAG}str", text, style)


def one_line(value: Any) -> str:
    """`value` in a form that can stand both on a line of its own and between brackets."""
    return dump(inline({"_": value})).strip()[len("{_: ") : -1]

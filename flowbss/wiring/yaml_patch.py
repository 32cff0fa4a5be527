"""Changing the values in YAML text, and leaving its comments and layout as they are."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from textwrap import indent
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events

from flowbss.wiring.yaml_text import dump, one_line


@dataclass
class _Span:
    """Where a value stands in the text. A mapping's `parts` are its keys and values in turn."""

    start: int
    end: int
    event: Any
    parts: list["_Span"] = field(default_factory=list)

    @property
    def is_lines(self) -> bool:
        """Whether it is a mapping or a list that is written without brackets."""
        return bool(self.parts) and not self.event.flow_style

    def walk(self) -> Iterator["_Span"]:
        yield self
        for part in self.parts:
            yield from part.walk()


class _Edit(NamedTuple):
    start: int
    end: int
    text: str = ""


def patched(text: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """`text`, which means `old`, changed only where `new` differs from that."""
    text += "" if text.endswith("\n") else "\n"
    root = _spans(text)
    edits = list(_Patcher(text).changes(root, old, new) or ())
    if copies := list(_copies_for_aliases(text, root, edits)):
        return patched(_applied(text, copies), old, new)
    return _applied(text, edits)


def _spans(text: str) -> _Span:
    open_spans = [_Span(0, 0, None)]
    for event in YAML(typ="safe", pure=True).parse(text):
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, events.CollectionEndEvent):
            closed = open_spans.pop()
            closed.end = closed.parts[-1].end if closed.is_lines else end
        elif isinstance(event, events.NodeEvent):
            siblings, written = open_spans[-1].parts, text[start:end].rstrip()
            if isinstance(event, events.ScalarEvent) and not written and siblings:
                start = _after_key(text, siblings[-1])  # the parser puts it at whatever follows
            siblings.append(span := _Span(start, start + len(written), event))
            if isinstance(event, events.CollectionStartEvent):
                open_spans.append(span)
    return open_spans[0].parts[0]


def _after_key(text: str, key: _Span) -> int:
    colon = re.compile(r" *:").match(text, key.end)
    return colon.end() if colon else key.end


class _Patcher:
    def __init__(self, text: str) -> None:
        self.text = text

    def changes(
        self, span: _Span, old: Any, new: Any, may_grow: bool = False
    ) -> list[_Edit] | None:
        """The edits inside `span`, or None to write it anew: on several lines, if it `may_grow`."""
        if _is_same(old, new):
            return []
        if isinstance(span.event, events.MappingStartEvent):
            both = isinstance(old, dict) and isinstance(new, dict)
            may_unfold = both and may_grow and not span.is_lines and _is_inline(old)
            outgrown = may_unfold and not _is_inline(new)
            return self.mapping(span, old, new) if both and not outgrown else None
        both = isinstance(old, list) and isinstance(new, list)
        if not (both and len(span.parts) == len(old) == len(new)):
            return None
        edits = []
        for part, was, now in zip(span.parts, old, new, strict=True):
            inner = self.changes(part, was, now)
            edits += [_Edit(part.start, part.end, one_line(now))] if inner is None else inner
        return edits

    def mapping(self, span: _Span, old: dict[str, Any], new: dict[str, Any]) -> list[_Edit] | None:
        pairs = list(zip(span.parts[::2], span.parts[1::2], strict=True))
        entries = {_name(key): (key, value) for key, value in pairs}
        gone = old.keys() - new.keys()
        if not entries.keys() - gone or (gone and "<<" in entries):
            return None
        edits = list(self.removals(span, pairs, gone))
        previous = None
        for name, value in new.items():
            if name in entries:
                previous = key, written = entries[name]
                inner = self.changes(written, old.get(name), value, may_grow=span.is_lines)
                edits += [self.replacement(span, key, written, value)] if inner is None else inner
            elif name not in old or not _is_same(old[name], value):
                edits.append(self.addition(span, pairs[0], previous, name, value))
        return edits

    def replacement(self, mapping: _Span, key: _Span, written: _Span, value: Any) -> _Edit:
        if mapping.is_lines and isinstance(value, dict) and not _is_inline(value):
            lines = indent(dump(value), " " * (self.column(key.start) + 2))
            return _Edit(key.end, written.end, ":\n" + lines.rstrip("\n"))
        if written.is_lines or written.start == written.end:
            return _Edit(key.end, written.end, f": {one_line(value)}")
        return _Edit(written.start, written.end, one_line(value))

    def removals(
        self, mapping: _Span, pairs: list[tuple[_Span, _Span]], gone: set[str]
    ) -> Iterator[_Edit]:
        """Whole lines go with their comment, and entries between braces with one comma."""
        for goes, group in groupby(range(len(pairs)), lambda n: _name(pairs[n][0]) in gone):
            run = list(group) if goes else []
            for key, value in (pairs[n] for n in run if mapping.is_lines):
                yield _Edit(key.start - self.column(key.start), self.next_line(value.end))
            if run and not mapping.is_lines:
                start, end = pairs[run[0]][0].start, pairs[run[-1]][1].end
                if not run[0]:
                    yield _Edit(start, pairs[run[-1] + 1][0].start)
                    continue
                kept = pairs[run[0] - 1][1].end
                if "#" not in self.text[kept:start]:
                    yield _Edit(kept, end)
                else:  # the comment is about the entry that stays
                    comma = re.compile(r"\s*,").match(self.text, end)
                    yield _Edit(start, comma.end() if comma else end)

    def addition(
        self,
        mapping: _Span,
        first: tuple[_Span, _Span],
        previous: tuple[_Span, _Span] | None,
        name: str,
        value: Any,
    ) -> _Edit:
        """A new entry after the `previous` one, with its value in the same column if they align."""
        key, written = previous or first
        if not mapping.is_lines:
            entry = one_line({name: value})[1:-1]
            at = written.end if previous else key.start
            return _Edit(at, at, f", {entry}" if previous else f"{entry}, ")
        lines, margin = dump({name: value}), self.column(key.start)
        if lines.count("\n") == 1 and self.is_aligned(mapping):
            head, _, rest = lines.partition(": ")
            lines = f"{head}: ".ljust(self.column(written.start) - margin) + rest
        at = self.next_line(written.end) if previous else key.start - margin
        return _Edit(at, at, indent(lines, " " * margin))

    def is_aligned(self, mapping: _Span) -> bool:
        pairs = zip(mapping.parts[::2], mapping.parts[1::2], strict=True)
        return any(re.fullmatch(r":  +", self.text[key.end : value.start]) for key, value in pairs)

    def column(self, index: int) -> int:
        return index - (self.text.rfind("\n", 0, index) + 1)

    def next_line(self, index: int) -> int:
        return self.text.index("\n", index) + 1


def _copies_for_aliases(text: str, root: _Span, edits: list[_Edit]) -> Iterator[_Edit]:
    """An alias of a value that is about to change is written out, so that it keeps its meaning."""
    anchored: dict[str, _Span] = {}
    for span in root.walk():
        if isinstance(span.event, events.AliasEvent):
            origin = anchored[span.event.anchor]
            end = text.index("\n", origin.end) + 1 if origin.is_lines else origin.end
            if any(edit.start <= end and origin.start <= edit.end for edit in edits):
                yield _Edit(span.start, span.end, _written_out(origin, anchored))
        elif span.event.anchor:
            anchored[span.event.anchor] = span


def _written_out(span: _Span, anchored: Mapping[str, _Span]) -> str:
    parts = [_written_out(part, anchored) for part in span.parts]
    if isinstance(span.event, events.AliasEvent):
        return _written_out(anchored[span.event.anchor], anchored)
    if isinstance(span.event, events.MappingStartEvent):
        return "{" + ", ".join(map("{}: {}".format, parts[::2], parts[1::2])) + "}"
    if isinstance(span.event, events.SequenceStartEvent):
        return "[" + ", ".join(parts) + "]"
    is_bare = not span.event.style and not re.search(r"[][{},\n]", span.event.value)
    return (span.event.value or "null") if is_bare else one_line(span.event.value)


def _applied(text: str, edits: list[_Edit]) -> str:
    """A comment that was set off from the end of its line stays in its column."""
    for start, end, new in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        rest = text[end:]
        gap = re.match(r"([^#\n]*?)(  +)#", rest)
        if gap and "\n" not in new + text[start:end] and not re.search("['\"]", gap[1]):
            spaces = " " * max(2, len(gap[2]) + end - start - len(new))
            rest = gap[1] + (spaces if len(gap[2]) > 2 else gap[2]) + rest[gap.end(2) :]
        text = text[:start] + new + rest
    return text


def _name(key: _Span) -> str | None:
    return getattr(key.event, "value", None)


def _is_same(old: Any, new: Any) -> bool:
    """Unlike `==`, it tells 1 from True."""
    return json.dumps(old, default=repr) == json.dumps(new, default=repr)


def _is_inline(value: Any) -> bool:
    """Whether it is empty, or marked by `yaml_text.inline`, which sets ruamel's `fa`."""
    return not value or hasattr(value, "fa")

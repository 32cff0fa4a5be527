"""Who sounds when, as RTTM or as Audacity's label track."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flowbss.errors import FlowError, listing
from flowbss.io.encodings import detect_encoding
from flowbss.io.names import distinct
from flowbss.values.activity import Activity

SUFFIXES = (".rttm", ".txt")
COMMENTS = ("#", ";")
NOT_GIVEN = ("<NA>", "NA")
# RTTM's records that are no turns.
OTHER_RECORDS = re.compile(
    r"SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P"
)


class Turn(NamedTuple):
    recording: str
    talker: str
    start: float
    stop: float


def read(path: Path, recording: str | None = None) -> Activity:
    """The turns in a file of either kind, with the talkers in the order of their names.

    It lasts until the last turn stops. Of an RTTM file that holds several recordings, it takes the
    one that `recording` names.
    """
    lines = [line.strip() for line in _text(path).splitlines()]
    is_rttm = any(line.startswith("SPEAKER") for line in lines)
    parse = _rttm_turn if is_rttm or path.suffix.lower() == ".rttm" else _label_turn
    turns = []
    for number, line in enumerate(lines, 1):
        try:
            if line and not line.startswith(COMMENTS) and (turn := parse(line)):
                turns.append(turn)
        except FlowError as error:
            raise FlowError(f"{path}:{number}: {error}") from None
    if not (turns := [turn for turn in turns if turn.stop > max(turn.start, 0)]):
        raise FlowError(f"{path} holds no turns")

    chosen = _chosen(dict.fromkeys(turn.recording for turn in turns), recording or "", path)
    turns = [turn for turn in turns if turn.recording == chosen]
    spans = defaultdict(list)
    for turn in turns:
        spans[turn.talker].append((turn.start, turn.stop))
    names = tuple(sorted(spans, key=_natural_order))
    return Activity([np.array(spans[name]) for name in names], max(t.stop for t in turns), names)


def write(path: Path, activity: Activity, recording: str) -> None:
    """Write the turns in the order of their starts, as the suffix says."""
    is_rttm = path.suffix.lower() == ".rttm"
    space = "_" if is_rttm else " "  # RTTM's fields can hold none, and a label no tab
    names = distinct(space.join(label.split()) or "_" for label in activity.labels)
    recording = "_".join(recording.split()) or "recording"
    each = zip(names, activity.turns, strict=True)
    turns = sorted((start, stop, name) for name, own in each for start, stop in own.round(3))
    lines = (
        rttm_line(Turn(recording, name, start, stop))
        if is_rttm
        else f"{start:.3f}\t{stop:.3f}\t{name}\n"
        for start, stop, name in turns
    )
    path.write_text("".join(lines), encoding="utf-8", errors="replace")


def rttm_line(turn: Turn) -> str:
    recording, talker, start, stop = turn
    return f"SPEAKER {recording} 1 {start:.3f} {stop - start:.3f} <NA> <NA> {talker} <NA> <NA>\n"


def _text(path: Path) -> str:
    if not (encoding := detect_encoding(content := path.read_bytes())):
        raise FlowError(f"{path} is not text: give an RTTM file, or labels exported by Audacity")
    return content.decode(encoding, "replace").replace("\ufeff", "")  # files joined by `cat` too


def _rttm_turn(line: str) -> Turn | None:
    """`SPEAKER recording channel start duration <NA> <NA> talker <NA> <NA>`."""
    fields = line.split()
    if OTHER_RECORDS.fullmatch(kind := fields[0].upper()):
        return None
    if kind != "SPEAKER" or len(fields) < 8:
        raise FlowError(
            "this is not RTTM, in which a turn reads "
            "`SPEAKER recording 1 start duration <NA> <NA> talker <NA> <NA>`"
        )
    # Both names may hold spaces, so the times are found by the two empty fields after them.
    empty = [field.upper() in NOT_GIVEN for field in fields]
    after = next((n for n in range(5, len(fields) - 2) if empty[n] and empty[n + 1]), 5)
    start, duration = _seconds(fields[after - 2]), _seconds(fields[after - 1])
    if duration < 0:
        raise FlowError(f"the turn lasts {duration:g} s, which is less than 0")
    if fields[after + 2] == "<NA>":
        raise FlowError("the turn names no talker in its eighth field")
    talker = " ".join(fields[after + 2 : max(len(fields) - 2, after + 3)])
    return Turn(" ".join(fields[1 : after - 3]), talker, start, start + duration)


def _label_turn(line: str) -> Turn | None:
    """`start stop talker`. A line after a backslash has the frequencies of the label above."""
    if line.startswith("\\"):
        return None
    if len(fields := line.split(maxsplit=2)) < 2:
        raise FlowError("this is no label, which is a start, a stop and a name with tabs between")
    start, stop = map(_seconds, fields[:2])
    if stop < start:
        raise FlowError(f"the label stops at {stop:g} s, before it starts at {start:g} s")
    if stop > start and len(fields) < 3:
        raise FlowError("the label has no text: give it the talker's name")
    return Turn("", " ".join(fields[-1].split()), start, stop)


def _seconds(text: str) -> float:
    try:
        if math.isfinite(seconds := float(text.replace(",", "."))):
            return seconds
    except ValueError:
        pass
    raise FlowError(f"`{text[:40]}` is not a time in seconds")


def _chosen(recordings: Collection[str], wanted: str, path: Path) -> str:
    """Corpora call a recording `ES2004a`, and its files `ES2004a.Array1-01.wav` and so on."""
    if len(recordings) == 1:
        return next(iter(recordings))
    known, name = {"_".join(each.split()): each for each in recordings}, "_".join(wanted.split())
    while name:
        if name in known:
            return known[name]
        name = name.rpartition(".")[0]
    unmatched = f", and none is `{wanted}`" if wanted else ""
    raise FlowError(
        f"{path} holds the turns of several recordings ({listing(recordings, 5)}){unmatched}: "
        "keep the lines of one, or name it in this block's `recording`"
    )


def _natural_order(name: str) -> list[str]:
    """So that `source_2` comes before `source_10`."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name]

"""When an EDF or BDF recording was made and what happened in it, for the files made from it."""

import datetime
import warnings
from pathlib import Path
from typing import Any

from flowbss.errors import FlowError
from flowbss.io.tables.edf import DAMAGE, parsed

NO_DATE = datetime.date(1985, 1, 1)  # the format's first day, which stands for an unknown one


def timing_of(path: Path, start: float, duration: float) -> tuple[dict[str, Any], list[str]]:
    """The start time and annotations of a stretch as edfio's keywords, and what had to be left."""
    timing: dict[str, Any] = {}
    left_out = []
    with warnings.catch_warnings(action="ignore"):  # reading its samples has told of any damage
        try:
            file = parsed(path.read_bytes())
        except DAMAGE as error:
            raise FlowError(f"{path} is not EDF or BDF ({error})") from None
        try:
            timing |= _start(file, start)
        except DAMAGE:
            left_out.append(f"lacks the start time of {path}, which is not a valid one")
        try:
            annotations = _annotations(file, start, duration)
        except DAMAGE:
            return timing, [*left_out, f"lacks the annotations of {path}, which cannot be read"]
        if annotations and file.reserved.endswith("+D") and not file.is_continuous:
            left_out.append(f"lacks the annotations of {path}, as its gaps would misplace them")
        elif annotations or timing.get("starttime", datetime.time()).microsecond:
            timing["annotations"] = annotations  # which makes it EDF+, as either of these needs
    return timing, left_out


def _start(file: Any, skipped: float) -> dict[str, Any]:
    import edfio

    try:
        date = file.startdate
    except edfio.AnonymizedDateError:
        date = None
    time = datetime.datetime.combine(date or NO_DATE, file.starttime)
    time += datetime.timedelta(seconds=skipped)
    recording = edfio.Recording(startdate=time.date() if date else None)
    return {"starttime": time.time(), "recording": recording}


def _annotations(file: Any, start: float, duration: float) -> list[Any]:
    """Those that touch the stretch, timed from its start. One that began earlier begins with it."""
    kept = []
    for each in file.annotations:
        onset, end = each.onset - start, each.onset - start + (each.duration or 0)
        if 0 <= onset <= duration:
            kept.append(each._replace(onset=round(onset, 9)))
        elif onset < 0 < end:
            kept.append(each._replace(onset=0, duration=round(end, 9)))
    return kept

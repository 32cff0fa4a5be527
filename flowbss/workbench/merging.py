"""Joining two people's changes to one text, line by line."""

from difflib import SequenceMatcher
from itertools import pairwise

MARK = "# yours: "


def merged(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """Both sides' changes to `base`, and whether some clashed.

    Where they clash, their lines stand, and ours follow as comments.
    """
    old, mine, other = (text.removesuffix("\n").split("\n") for text in (base, ours, theirs))
    in_mine, in_other = _places(old, mine), _places(old, other)
    fixed = [(n, in_mine[n], in_other[n]) for n in in_mine if n in in_other]
    lines: list[str] = []
    clashed = False
    for before, after in pairwise([(-1, -1, -1), *fixed, (len(old), len(mine), len(other))]):
        sides = zip((old, mine, other), before, after, strict=True)
        stretches = [side[start + 1 : stop] for side, start, stop in sides]
        is_line_for_line = len(set(map(len, stretches))) == 1
        parts = zip(*([[line] for line in each] for each in stretches), strict=True)
        for was, we, they in parts if is_line_for_line else [stretches]:
            if they == was:
                lines += we
            elif we in (was, they):
                lines += they
            else:
                lines += [*they, *(MARK + line for line in we if line not in (*was, *they))]
                clashed = True
        lines += old[after[0] : after[0] + 1]
    return "\n".join(lines) + "\n", clashed


def _places(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each unchanged line of `old` is in `new`."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {a + n: b + n for a, b, size in blocks for n in range(size)}

"""Filters written as polynomials in z, such as "1 - 0.4z^-25"."""

import re

import numpy as np

from flowbss.errors import FlowError
from flowbss.numerics import Array

MAX_DELAY = 1 << 20  # samples, so that a slip of the pen cannot fill the memory

_TERM = re.compile(
    r"""
    \s* (?P<sign> [+-] )? \s*
    (?P<gain> (?: \d+ (?:\.\d*)? | \.\d+ ) (?: e[+-]?\d+ )? )? \s*
    (?P<z> (?(gain) (?: \*\s* )? ) z
        (?: \s* (?: \^ | \*\* ) \s* (?P<open> [({] )? (?P<power> [+-]?\d{1,9} ) (?(open) [)}] ) )?
    )? \s*
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_PASTED_MINUSES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")


def taps_of(polynomial: str) -> Array:
    """The taps of a sum of terms `gain z^-delay`: "1 - 0.5z^-2" gives [1, 0, -0.5]."""
    text, position = polynomial.translate(_PASTED_MINUSES), 0
    gains: dict[int, float] = {}
    while not gains or position < len(text):
        term = _TERM.match(text, position)
        if not term or not (term["gain"] or term["z"]) or (gains and not term["sign"]):
            raise FlowError(
                f'cannot be read from "{text[position:][:20]}" on: write terms like "1 - 0.4z^-25"'
            )
        delay = -int(term["power"] or 1) if term["z"] else 0
        if not 0 <= delay <= MAX_DELAY:
            raise FlowError(f"has z^{-delay}, but a delay is z^-1 to z^-{MAX_DELAY}")
        gains[delay] = gains.get(delay, 0) + float((term["sign"] or "") + (term["gain"] or "1"))
        position = term.end()
    taps = np.zeros(max(gains) + 1)
    taps[list(gains)] = list(gains.values())
    if not np.isfinite(taps).all():
        raise FlowError(f'has a gain too large for a number in "{text[:40]}"')
    return taps

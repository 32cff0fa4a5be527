"""Measures of speech that predict what listeners say. Each takes two arrays (samples,)."""

import warnings
from contextlib import suppress
from importlib.util import find_spec
from typing import Literal

import numpy as np

from flowbss.errors import FlowError
from flowbss.numerics import Array

Perceptual = Literal["stoi", "pesq"]

STOI_SECONDS = 0.4  # of speech, in each stretch that STOI correlates
PESQ_SECONDS = 20  # the ITU's code overruns its table of 50 utterances, of 0.4 s or more each
PESQ_LOWEST = 1.0  # the foot of its scale, for a silent estimate, which the ITU's code cannot take
PAUSE = 1e-4  # of the power of the reference's loudest piece


def stoi(reference: Array, estimate: Array, rate: float) -> float:
    """Short-time objective intelligibility (Taal and others 2011), from 0 to 1."""
    import pystoi

    if len(reference) > STOI_SECONDS * rate:
        with suppress(RuntimeWarning), warnings.catch_warnings():
            warnings.filterwarnings("error", "Not enough STFT frames")  # or it would give 1e-5
            return float(pystoi.stoi(reference, estimate, round(rate)))
    raise FlowError(f"STOI needs over {STOI_SECONDS} s of speech in each reference")


def pesq(reference: Array, estimate: Array, rate: float) -> float:
    """ITU-T P.862 as MOS-LQO: wide-band from 16 kHz up, and narrow-band below that.

    A long signal gets the mean over equal pieces, of those in which the reference speaks.
    """
    import soxr
    from pesq import BufferTooShortError, NoUtterancesError
    from pesq import pesq as p862

    band, mode = (16_000, "wb") if rate >= 16_000 else (8000, "nb")
    pair = np.stack([reference, estimate], axis=1)
    pair = pair if rate == band else soxr.resample(pair, rate, band)
    pieces = np.array_split(pair, -(-len(pair) // (PESQ_SECONDS * band)))
    powers = [np.mean(piece[:, 0] ** 2) for piece in pieces]
    scores = []
    for piece, power in zip(pieces, powers, strict=True):
        if power > PAUSE * max(powers):
            with suppress(BufferTooShortError, NoUtterancesError):
                scores.append(p862(band, *piece.T, mode) if piece[:, 1].any() else PESQ_LOWEST)
    if not scores:
        raise FlowError("PESQ finds no utterance in a reference")
    return float(np.mean(scores))


MEASURES = {"stoi": stoi, "pesq": pesq}


def require_installed(names: list[Perceptual]) -> list[Perceptual]:
    if "pesq" in names and find_spec("pesq") is None:
        raise FlowError("asks for PESQ, whose package is not installed: pip install pesq")
    return names

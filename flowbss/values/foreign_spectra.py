"""Making sense of an array that holds another library's STFT."""

from dataclasses import replace
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from flowbss.errors import FlowError, listing
from flowbss.numerics import Array
from flowbss.numerics.devices import on_host
from flowbss.numerics.foreign_stft import ForeignFraming, Library
from flowbss.numerics.stft import Window


def bins_first(data: ArrayLike) -> Array:
    """As (bins, channels, frames). Of the first two of three axes, the longer is the bins."""
    spectra = np.asarray(on_host(data))
    if spectra.dtype.kind != "c" or spectra.ndim not in (2, 3) or not spectra.size:
        raise FlowError(
            "an STFT is complex numbers as (channels, bins, frames) or (bins, channels, frames), "
            f"not {spectra.dtype} {spectra.shape}"
        )
    if spectra.ndim == 2:
        return spectra[:, None]
    if spectra.shape[2] < min(spectra.shape[:2]):
        raise FlowError(
            f"an STFT of shape {spectra.shape} has more channels than frames: transpose it to "
            "(channels, bins, frames)"
        )
    return spectra if spectra.shape[0] >= spectra.shape[1] else spectra.swapaxes(0, 1)


def framing_of(
    spectra: Array,
    size: int | None,
    hop: int | None,
    window: Window,
    window_size: int | None,
    library: Library,
    center: bool,
    length: int | None,
) -> tuple[ForeignFraming, int]:
    """How `spectra` were cut, and from how many samples."""
    bins, _, frames = spectra.shape
    size = 2 * (bins - 1) if size is None else size
    window_size = size if window_size is None else window_size
    for name, given, known in ("window", window, Window), ("library", library, Library):
        if given not in get_args(known):
            raise FlowError(f"`{name}` must be one of {listing(get_args(known))}, not {given!r}")
    if size < 2 or size // 2 + 1 != bins:
        raise FlowError(f"frames of {size} have {size // 2 + 1} bins, but the array has {bins}")
    _check_samples("window_size", window_size, 2, size, "frame")
    hop = _default_hop(library, size, window_size) if hop is None else hop
    _check_samples("hop", hop, 1, window_size, "window")
    framing = ForeignFraming.fitting(size, hop, window, window_size, library, center)
    likely = max((frames - framing.extra) * hop, 1)
    length = likely if length is None else length
    if abs(length - likely) > hop or length < 1:
        raise FlowError(
            f"{frames} frames that lie {hop} apart are from about {likely} samples, not {length}: "
            "check `hop`, `library` and `center`"
        )
    return replace(framing, extra=frames - length // hop), length


def _default_hop(library: Library, size: int, window_size: int) -> int:
    if library == "scipy":
        return window_size - window_size // 2
    return max((size if library == "torch" else window_size) // 4, 1)


def _check_samples(name: str, value: object, least: int, most: int, whole: str) -> None:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise FlowError(
            f"`{name}` must be from {least} to the {whole}'s {most} samples, not {value!r}"
        )

"""Where a run computes, and how values get there and back."""

import copy
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast, get_args

from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.devices import is_on_host, on_host
from flowbss.values.masks import Masks
from flowbss.values.multichannel import Multichannel
from flowbss.values.ownership import sealed

T = TypeVar("T")

Device = Literal["cpu", "cuda"]


def check_device(device: str) -> None:
    """Raise, naming what is missing, unless `device` can be used here."""
    if device not in get_args(Device):
        raise FlowError(f"there is no device `{device}`: use `cpu`, or `cuda` for an NVIDIA GPU")
    if device == "cpu":
        return
    try:
        import cupy
    except ImportError as error:
        cause = "is not installed" if error.name == "cupy" else "cannot load its CUDA libraries"
        raise FlowError(
            f"the device `cuda` needs CuPy, which {cause}: install flowbss with its `gpu` extra, "
            "or use the device `cpu`"
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise FlowError(
            f"the device `cuda` needs an NVIDIA GPU, and CuPy finds none ({error}): check that "
            "`nvidia-smi` lists one, or use the device `cpu`"
        ) from error


def to_gpu(value: T) -> T:
    """A signal, a spectrogram or masks, or a list of them, on the GPU. All else stays."""
    import cupy

    return cast(T, _moved(value, cupy.asarray, from_host=True))


def to_host(value: T) -> T:
    """The reverse of `to_gpu`."""
    return cast(T, _moved(value, on_host, from_host=False))


def _moved(value: Any, move: Callable[[Array], Array], from_host: bool) -> Any:
    if type(value) is list:
        return [_moved(item, move, from_host) for item in value]
    if not isinstance(value, Multichannel | Masks) or is_on_host(value.data) != from_host:
        return value
    moved = copy.copy(value)  # unlike `replace`, this does not check every number again
    object.__setattr__(moved, "data", sealed(move(value.data)))
    return moved

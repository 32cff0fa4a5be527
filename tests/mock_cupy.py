"""Stands in for CuPy where there is no GPU, so that the GPU's array code runs under NumPy.

Like CuPy's, its arrays neither mix with NumPy's nor turn into them unasked, so data that is left on
the wrong side fails here too. Only a real GPU shows that CuPy has each function that is called.
"""

from types import SimpleNamespace

import numpy as np

copies = []  # ("up" or "down", shape) of each array that crossed over


class CUDARuntimeError(RuntimeError):
    pass


cuda = SimpleNamespace(
    runtime=SimpleNamespace(getDeviceCount=lambda: 1, CUDARuntimeError=CUDARuntimeError)
)


def asarray(array, dtype=None):
    if not isinstance(array, DeviceArray):
        copies.append(("up", np.shape(array)))
        return DeviceArray(np.array(array, dtype))
    return DeviceArray(np.asarray(array._numbers, dtype))


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    __cuda_array_interface__ = None

    def __init__(self, numbers):
        self._numbers = numbers

    def get(self):
        copies.append(("down", self.shape))
        return self._numbers.copy()

    def __array__(self, *_, **__):
        raise TypeError("an array on the GPU was taken for one on the host")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        if ufunc.signature and ufunc is not np.matmul:  # such as `vecdot` and `matvec`
            raise TypeError(f"CuPy has no `{ufunc.__name__}`")
        return _called(getattr(ufunc, method), *arguments, **options)

    def __array_function__(self, function, types, arguments, options):
        if "device" in options:  # as `np.eye(..., like=)` passes on
            raise TypeError("CuPy's functions take no `device`")
        if function is np.asarray:
            return asarray(*arguments, **options)
        return _called(function, *arguments, **options)

    def __getattr__(self, name):
        if name.startswith("_") or name in ("flags", "ctypes"):
            raise AttributeError(name)
        found = getattr(self._numbers, name)
        return (lambda *a, **k: _called(found, *a, **k)) if callable(found) else _wrapped(found)

    def __getitem__(self, index):
        return _wrapped(self._numbers[_bare(index, strict=False)])

    def __setitem__(self, index, value):
        self._numbers[_bare(index, strict=False)] = _bare(value)

    def __len__(self):
        return len(self._numbers)

    def __iter__(self):
        return map(_wrapped, self._numbers)

    def __bool__(self):
        return bool(self._numbers)

    def __float__(self):
        return float(self._numbers)


def _called(function, *arguments, **options):
    return _wrapped(function(*_bare(arguments), **{k: _bare(v) for k, v in options.items()}))


def _bare(value, strict=True):
    if type(value) in (list, tuple):
        return type(value)(_bare(item, strict) for item in value)
    if strict and isinstance(value, np.ndarray):
        raise TypeError("an array on the host met one on the GPU")
    return value._numbers if isinstance(value, DeviceArray) else value


def _wrapped(value):
    if isinstance(value, list | tuple):  # CuPy's tuples have no named fields
        return (list if isinstance(value, list) else tuple)(map(_wrapped, value))
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value

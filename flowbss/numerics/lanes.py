"""Sixteen float32 numbers, real or complex, that a kernel treats as one.

The compiler vectorises only an innermost loop, and pays dearly at its ends, which is most of the
time on a few hundred frames. With lanes a kernel says what goes side by side, and reads as it would
on scalars. LLVM maps them to whatever vector registers the processor has.

Lanes have `+ - *`, and `/` by a real. Real ones also have `>`, `max`, `np.sqrt` and `complex`, and
complex ones `.real`, `.imag` and `np.conj`. A plain number stands for sixteen of itself. All of
this exists only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing import templates

from flowbss.numerics import Array

WIDTH = 16

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _Lanes(types.Type):  # type: ignore[misc]
    """Held as an array of `parts` vectors: the real one, and perhaps the imaginary one."""

    def __init__(self, parts: int) -> None:
        self.parts = parts
        super().__init__(f"Lanes{parts}")

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if 0 < _part_count(other) <= self.parts else None


_REAL, _COMPLEX = _KINDS = _Lanes(1), _Lanes(2)


@extending.register_model(_Lanes)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, kind: _Lanes) -> None:
        super().__init__(models, kind, ir.ArrayType(_VECTOR, kind.parts))


def _part_count(kind: Any) -> int:
    """1 for real lanes or numbers, 2 for complex ones, and 0 for anything else."""
    if isinstance(kind, types.Number | types.Boolean):
        return 1 + isinstance(kind, types.Complex)
    return kind.parts if isinstance(kind, _Lanes) else 0


def _spread(builder: Any, number: Any) -> Any:
    vector = ir.VectorType(number.type, WIDTH)(None)
    first = builder.insert_element(vector, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, _INDICES(None))


def _parts(context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
    """The vectors of lanes, or of a number."""
    count = _part_count(kind)
    if isinstance(kind, _Lanes):
        return list(cgutils.unpack_tuple(builder, value, count))
    single = context.cast(builder, value, kind, types.complex64 if count > 1 else types.float32)
    numbers = cgutils.unpack_tuple(builder, single, 2) if count > 1 else [single]
    return [_spread(builder, number) for number in numbers]


@extending.lower_cast(types.Any, _Lanes)  # type: ignore[untyped-decorator]
def _convert(context: Any, builder: Any, old: Any, new: _Lanes, value: Any) -> Any:
    parts = [*_parts(context, builder, value, old), _VECTOR(None)]
    return cgutils.pack_array(builder, parts[: new.parts])


def _define(function: Any, rule: Callable[..., list[Any]], parts: Callable[..., int] = max) -> None:
    """Give `function` to lanes: `rule` turns its arguments' vectors into the result's."""

    @templates.infer
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: tuple[Any, ...], _: Any) -> Any:
            counts = [_part_count(kind) for kind in kinds]
            if not all(counts) or not any(isinstance(kind, _Lanes) for kind in kinds):
                return None
            return _KINDS[parts(counts) - 1](*kinds)

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        given = [
            _parts(context, builder, *pair) for pair in zip(values, signature.args, strict=True)
        ]
        return cgutils.pack_array(builder, rule(builder, *given))

    templates.infer_global(function, types.Function(Typing))
    others = [(_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)]
    for kinds in [(_Lanes,), *others]:
        extending.lower_builtin(function, *kinds)(lower)


def _add(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    return [*map(builder.fadd, a, b), *a[len(b) :], *b[len(a) :]]


def _subtract(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    return _add(builder, a, list(map(builder.fneg, b)))


def _multiply(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    products = [builder.fmul(x, y) for x in a for y in b]
    if len(products) < 4:
        return products
    return [builder.fsub(products[0], products[3]), builder.fadd(products[1], products[2])]


def _divide(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    (real,) = b
    return [builder.fdiv(part, real) for part in a]


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments, fastmath=("reassoc",) if "reduce" in name else ())


for _name, _rule in ("add", _add), ("sub", _subtract), ("mul", _multiply), ("truediv", _divide):
    _define(getattr(operator, _name), _rule)
    _define(getattr(operator, f"i{_name}"), _rule)
_define(operator.gt, lambda ll, a, b: [ll.uitofp(ll.fcmp_ordered(">", *a, *b), _VECTOR)])
_define(max, lambda ll, a, b: [ll.select(ll.fcmp_ordered("<", *a, *b), *b, *a)])
_define(np.sqrt, lambda ll, a: [_call(ll, f"sqrt.v{WIDTH}f32", _VECTOR, *a)])
_define(np.conj, lambda ll, a: [a[0], *map(ll.fneg, a[1:])])
_define(complex, lambda _, real, imag: real + imag, parts=sum)


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = _COMPLEX

    def generic_resolve(self, _: _Lanes, name: str) -> _Lanes | None:
        return _REAL if name in ("real", "imag") else None


@extending.lower_getattr_generic(_COMPLEX)  # type: ignore[untyped-decorator]
def _attribute(context: Any, builder: Any, kind: _Lanes, value: Any, name: str) -> Any:
    return cgutils.pack_array(builder, [builder.extract_value(value, int(name == "imag"))])


_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


@_intrinsic
def total(_: Any, lanes: _Lanes) -> Any:
    """The sum of real lanes, as a number."""

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        zero, vector = ir.FloatType()(-0.0), builder.extract_value(values[0], 0)
        return _call(builder, f"vector.reduce.fadd.v{WIDTH}f32", zero.type, zero, vector)

    return types.float32(_REAL), lower


@_intrinsic
def spread(_: Any, number: Any) -> Any:
    """Lanes that all hold `number`."""
    kind = _KINDS[_part_count(number) - 1]
    return kind(kind), lambda context, builder, signature, values: values[0]


def _access(context: Any, builder: Any, kind: Any, values: Any, whole: Any, masked: Any) -> None:
    """Reach a block of a row by `whole(address)`, or by `masked(...)` if the row ends inside it."""
    assert (kind.dtype, kind.ndim, kind.layout) == (types.float32, 1, "C")
    row = context.make_array(kind)(context, builder, values[0])
    start = builder.mul(values[1], values[1].type(WIDTH))
    address = builder.bitcast(builder.gep(row.data, [start]), _VECTOR.as_pointer())
    left = builder.sub(builder.extract_value(row.shape, 0), start)
    with builder.if_else(builder.icmp_signed(">=", left, left.type(WIDTH)), True) as (then, orelse):
        with then:
            whole(address)
        with orelse:  # only here, as some processors mask slowly
            limit = _spread(builder, builder.trunc(left, _INDICES.element))
            inside = builder.icmp_signed("<", _INDICES(list(range(WIDTH))), limit)
            masked(address, ir.IntType(32)(4), inside)


@_intrinsic
def load(_: Any, row: Any, block: Any) -> Any:
    """The `block`-th sixteen numbers of a float32 row, with zeros past its end."""

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        found, name = cgutils.alloca_once(builder, _VECTOR), f"masked.load.v{WIDTH}f32.p0"
        _access(
            context,
            builder,
            row,
            values,
            lambda address: builder.store(builder.load(address, align=4), found),
            lambda *where: builder.store(
                _call(builder, name, _VECTOR, *where, _VECTOR(None)), found
            ),
        )
        return cgutils.pack_array(builder, [builder.load(found)])

    return _REAL(row, types.intp), lower


@_intrinsic
def store(_: Any, row: Any, block: Any, lanes: Any) -> Any:
    """The reverse of `load`. What would lie past the row's end is dropped."""

    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        vector, name = builder.extract_value(values[2], 0), f"masked.store.v{WIDTH}f32.p0"
        _access(
            context,
            builder,
            row,
            values,
            lambda address: builder.store(vector, address, align=4),
            lambda *where: _call(builder, name, ir.VoidType(), vector, *where),
        )

    return types.void(row, types.intp, _REAL), lower


def _viewer(dtype: _Lanes) -> Callable[..., Any]:
    """What sees a float32 array as one of lanes, which take up its last axis or its last two."""

    def view(_: Any, numbers: Any) -> Any:
        assert (numbers.dtype, numbers.layout) == (types.float32, "C")
        kind = types.Array(dtype, numbers.ndim - dtype.parts, "C", aligned=False)

        def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
            old = context.make_array(numbers)(context, builder, values[0])
            new = context.make_array(kind)(context, builder)
            shape, strides = (
                cgutils.unpack_tuple(builder, axes)[: kind.ndim]
                for axes in (old.shape, old.strides)
            )
            data = builder.bitcast(old.data, new.data.type)
            context.populate_array(
                new, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
            )
            return new._getvalue()

        return kind(numbers), lower

    return _intrinsic(view)


as_real = _viewer(_REAL)  # of (..., WIDTH)
as_complex = _viewer(_COMPLEX)  # of (..., 2, WIDTH): the real parts, then the imaginary ones


def room_for(*shape: int) -> Array:
    """float32 (*shape, WIDTH), not yet filled, in which no vector straddles two cache lines."""
    size = math.prod(shape) * WIDTH
    memory = np.empty(size + WIDTH, np.float32)
    start = -memory.ctypes.data // memory.itemsize % WIDTH
    return memory[start : start + size].reshape(*shape, WIDTH)


def blocks_of(count: int) -> int:
    """How many blocks of sixteen it takes to hold `count` numbers."""
    return -(-count // WIDTH)

"""Explicit SIMD vectors for numba.

numba vectorises simple loops by itself, but never keeps a row of sums in registers across a loop, which is
what matrix tiles and sparse rows need. A `Vector` is an LLVM vector of float32: LLVM splits it over whatever
registers the processor has, so the same kernels serve AVX-512, AVX2 and NEON. Vectors take +, − and ×, with
each other or with a number. Nothing here checks bounds, and a negative index does not wrap.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
# 2^f on [−½, ½] as a polynomial, highest power first: a Chebyshev fit with its constant held at 1.
_EXP2_POLYNOMIAL = (1.5461445e-4, 1.3400428e-3, 9.6180567e-3, 5.5503272e-2, 2.4022651e-1, 6.9314720e-1, 1.0)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector{lanes}")
        self.lanes = lanes


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(code, *arguments)` callable from numba. `result` gives its type from the arguments' types."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
            kinds = signature.args[0].types
            arguments = zip(kinds, cgutils.unpack_tuple(builder, values[0]), strict=True)
            value = emit(_Code(context, builder, signature.return_type), *arguments)
            return context.get_dummy_value() if value is None else value

        def typer(_: Any, *kinds: Any) -> Any:
            return result(*kinds)(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


_Argument = tuple[Any, Any]  # A numba type and an LLVM value.


class _Code:
    """LLVM's instruction builder, with the few idioms that the instructions below share."""

    def __init__(self, context: Any, builder: ir.IRBuilder, result: Any) -> None:
        self.context, self.builder, self.result = context, builder, result

    def address(self, array: _Argument, index: _Argument, of: ir.Type | None = None) -> Any:
        kind, value = index
        parts = zip(kind, cgutils.unpack_tuple(self.builder, value), strict=True) if hasattr(kind, "count") else [index]
        position = [self.context.cast(self.builder, part, part_kind, types.intp) for part_kind, part in parts]
        fields = self.context.make_array(array[0])(self.context, self.builder, array[1])
        pointer = cgutils.get_item_pointer(self.context, self.builder, array[0], fields, position)
        return pointer if of is None else self.builder.bitcast(pointer, of.as_pointer())

    def vector(self, argument: _Argument, lanes: int) -> Any:
        """The argument itself if it is a vector, and otherwise the number in every lane."""
        kind, value = argument
        if isinstance(kind, Vector):
            return value
        number = self.context.cast(self.builder, value, kind, types.float32)
        first = self.builder.insert_element(ir.VectorType(_FLOAT, lanes)(ir.Undefined), number, _INT(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes)(None))

    def call(self, name: str, result: ir.Type, *values: Any, fastmath: tuple[str, ...] = ()) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, values, fastmath=fastmath)


def _constant(like: Any, value: float) -> ir.Constant:
    return ir.Constant(like.type, [value] * like.type.count)


@intrinsic(prefer_literal=True)
def zeros(_: Any, lanes: Any) -> Any:
    """A vector of zeros. `lanes` must be a constant."""
    vector = Vector(lanes.literal_value)
    return vector(lanes), lambda context, *_: context.get_value_type(vector)(None)


@_instruction(lambda array, index: array.dtype)
def at(code: _Code, array: _Argument, index: _Argument) -> Any:
    """array[index], without numba's test for a negative index."""
    return code.builder.load(code.address(array, index))


@_instruction(lambda array, index, like: like)
def load(code: _Code, array: _Argument, index: _Argument, like: _Argument) -> Any:
    """As many numbers as `like` has lanes, from array[index] on."""
    return code.builder.load(code.address(array, index, like[1].type), align=4)


@_instruction(lambda *_: types.void)
def store(code: _Code, array: _Argument, index: _Argument, vector: _Argument) -> None:
    code.builder.store(vector[1], code.address(array, index, vector[1].type), align=4)


@_instruction(lambda vector: types.float32)
def total(code: _Code, vector: _Argument) -> Any:
    """The sum of the lanes."""
    name = f"llvm.vector.reduce.fadd.v{vector[0].lanes}f32"
    return code.call(name, _FLOAT, _FLOAT(-0.0), vector[1], fastmath=("reassoc",))


@_instruction(lambda vector, other: vector)
def maximum(code: _Code, vector: _Argument, other: _Argument) -> Any:
    """Lane by lane. A NaN in `vector` stays NaN."""
    floor = code.vector(other, vector[0].lanes)
    return code.builder.select(code.builder.fcmp_ordered(">", floor, vector[1]), floor, vector[1])


@_instruction(lambda vector, other: types.uint64)
def above(code: _Code, vector: _Argument, other: _Argument) -> Any:
    """One bit per lane, lowest first: whether `vector` is above `other` there."""
    lanes = vector[0].lanes
    flags = code.builder.fcmp_ordered(">", vector[1], code.vector(other, lanes))
    return code.builder.zext(code.builder.bitcast(flags, ir.IntType(lanes)), ir.IntType(64))


@_instruction(lambda bits, chosen, other: other)
def where(code: _Code, bits: _Argument, chosen: _Argument, other: _Argument) -> Any:
    """`chosen` in the lanes whose bit is set, and `other` in the rest."""
    lanes = other[0].lanes
    flags = code.builder.bitcast(code.builder.trunc(bits[1], ir.IntType(lanes)), ir.VectorType(ir.IntType(1), lanes))
    return code.builder.select(flags, code.vector(chosen, lanes), other[1])


@_instruction(lambda vector: vector)
def exp(code: _Code, vector: _Argument) -> Any:
    """eˣ for x up to 88, as 2ⁿ · 2^f with n whole and |f| ≤ ½. It is exactly 0 from −88 down to −inf."""
    builder, x = code.builder, vector[1]
    power, lowest = builder.fmul(x, _constant(x, math.log2(math.e))), _constant(x, -127.0)
    power = builder.select(builder.fcmp_ordered(">", lowest, power), lowest, power)
    # Adding 1.5 · 2²³ rounds to a whole number, and leaves it, plus the exponent's bias, in the lowest bits.
    rounder = _constant(x, 1.5 * 2**23 + 127)
    rounded = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(rounded, rounder))
    result = _constant(x, _EXP2_POLYNOMIAL[0])
    for coefficient in _EXP2_POLYNOMIAL[1:]:
        result = code.call(f"llvm.fmuladd.v{x.type.count}f32", x.type, result, fraction, _constant(x, coefficient))
    bits = builder.bitcast(rounded, ir.VectorType(_INT, x.type.count))
    return builder.fmul(result, builder.bitcast(builder.shl(bits, _constant(bits, 23)), x.type))


def _define_arithmetic(opcode: str, *operators: Callable[..., Any]) -> None:
    @_instruction(lambda a, b: a if isinstance(a, Vector) else b)
    def arithmetic(code: _Code, a: _Argument, b: _Argument) -> Any:
        operands = (code.vector(operand, code.result.lanes) for operand in (a, b))
        return getattr(code.builder, opcode)(*operands, flags=["contract"])  # Lets a × b + c fuse.

    def for_vectors(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202  (numba compares the signatures)
        if isinstance(a, Vector) or isinstance(b, Vector):
            return lambda a, b: arithmetic(a, b)

    for function in operators:
        overload(function, jit_options={"forceinline": True})(for_vectors)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)

"""Eight float32 lanes as one value inside a kernel: `from bovw import simd`.

Numba vectorises a plain loop well, but cannot keep a block of sums in registers. These operations are
LLVM's portable vectors, so they compile for any CPU. `+ - * /` work on `Lanes`, also with a number. An
index counts elements from the start of a C-contiguous float32 array of any shape, and is checked under
NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from bovw.jit import inlined

WIDTH = 8
Lanes = Any

# Callers do not pass the first argument, which a type checker cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)
_WORDS, _HALF_WORDS = ir.VectorType(_INT, WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any, count: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        for index in (args[1], builder.add(args[1], args[1].type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [args[1]], inbounds=True)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, WIDTH), order))


def _repeat(builder: Any, scalar: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0)), [0] * WIDTH)


def _llvm(name: str) -> Callable[..., Any]:
    def call(builder: Any, *args: Any) -> Any:
        shape = ir.FunctionType(_VECTOR, [_VECTOR] * len(args))
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v8f32"), args)

    return call


def _lanewise(emit: Callable[..., Any], *args: Any) -> Any:
    if all(arg == _LANES for arg in args):
        return _LANES(*args), lambda context, builder, signature, values: emit(builder, *values)
    return None


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _across(combine: Callable[..., Any], lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        for distance in (4, 2, 1):
            value = combine(builder, value, _shuffle(builder, value, [i ^ distance for i in range(WIDTH)]))
        return builder.extract_element(value, _INT(0))

    return (types.float32(lanes), generate) if lanes == _LANES else None


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The eight elements from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, WIDTH)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (_LANES(array, types.intp), generate) if _is_floats(array) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, WIDTH)
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, _LANES), generate) if _is_floats(array) else None


@intrinsic
def spread(typing: Any, array: Any, index: Any) -> Any:
    """One element in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, args, 1)))

    return (_LANES(array, types.intp), generate) if _is_floats(array) else None


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """One number in every lane."""
    return _LANES(types.float32), lambda context, builder, signature, args: _repeat(builder, args[0])


@intrinsic
def ramp(typing: Any) -> Any:
    """0, 1, ... 7."""
    return _LANES(), lambda context, builder, signature, args: _VECTOR([float(i) for i in range(WIDTH)])


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    return _lanewise(_llvm("sqrt"), a)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return _lanewise(_llvm("fabs"), a)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(_larger, a, b)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return _lanewise(_smaller, a, b)


@intrinsic
def pairs(typing: Any, first: Any, second: Any) -> Any:
    """Round two vectors to 16-bit integers, and put both in each lane's bits."""

    def emit(builder: Any, first: Any, second: Any) -> Any:
        # The sum's last bit counts ones, so its low bits are the rounded number.
        low, high = (
            builder.bitcast(builder.fadd(lanes, _VECTOR([1.5 * 2**23] * WIDTH)), _WORDS)
            for lanes in (first, second)
        )
        low, high = builder.and_(low, _WORDS([0xFFFF] * WIDTH)), builder.shl(high, _WORDS([16] * WIDTH))
        return builder.bitcast(builder.or_(low, high), _VECTOR)

    return _lanewise(emit, first, second)


@intrinsic
def add_pair_products(typing: Any, a: Any, b: Any, sums: Any) -> Any:
    """Add both products of each lane's two `pairs` to `sums`, whose bits are 32-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = [builder.bitcast(lanes, _HALF_WORDS) for lanes in args[:2]]
        total = builder.bitcast(args[2], _WORDS)
        if "+avx2" in context.codegen().magic_tuple()[2]:  # LLVM does not find this instruction by itself.
            shape = ir.FunctionType(_WORDS, [_HALF_WORDS] * 2)
            multiply = cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.avx2.pmadd.wd")
            total = builder.add(total, builder.call(multiply, halves))
        else:
            for first in (0, 1):
                order = list(range(first, 2 * WIDTH, 2))
                wide = [builder.sext(_shuffle(builder, half, order), _WORDS) for half in halves]
                total = builder.add(total, builder.mul(*wide))
        return builder.bitcast(total, _VECTOR)

    return _LANES(_LANES, _LANES, _LANES), generate


@intrinsic
def from_integers(typing: Any, sums: Any) -> Any:
    """The values of lanes whose bits are 32-bit integers."""
    return _lanewise(lambda builder, bits: builder.sitofp(builder.bitcast(bits, _WORDS), _VECTOR), sums)


@intrinsic
def where_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


@intrinsic
def greater_bits(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says that a > b in lane i."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(WIDTH))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(_LANES, _LANES), generate


@intrinsic
def transpose(typing: Any, rows: Any) -> Any:
    """A tuple of eight vectors, with rows and lanes swapped."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, args[0])
        # Each round swaps one bit of the row number with the same bit of the lane number.
        for bit in (1, 2, 4):
            low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
            orders = [ir.VectorType(_INT, WIDTH)([lane + shift for lane in low]) for shift in (0, bit)]
            vectors = [
                builder.shuffle_vector(vectors[row & ~bit], vectors[row | bit], orders[bool(row & bit)])
                for row in range(WIDTH)
            ]
        return context.make_tuple(builder, rows, vectors)

    return (rows(rows), generate) if rows == types.UniTuple(_LANES, WIDTH) else None


@intrinsic
def first_lane(typing: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.intp(types.intp), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    return _across(ir.IRBuilder.fadd, lanes)


@intrinsic
def highest(typing: Any, lanes: Any) -> Any:
    return _across(_larger, lanes)


@inlined
def load_tile(array: Any, index: int, stride: int) -> tuple[Lanes, ...]:
    """Eight vectors, `stride` elements apart."""
    return (
        load(array, index),
        load(array, index + stride),
        load(array, index + 2 * stride),
        load(array, index + 3 * stride),
        load(array, index + 4 * stride),
        load(array, index + 5 * stride),
        load(array, index + 6 * stride),
        load(array, index + 7 * stride),
    )


@inlined
def store_tile(array: Any, index: int, stride: int, tile: tuple[Lanes, ...]) -> None:
    for row in range(WIDTH):
        store(array, index + row * stride, tile[row])


def _define_operator(emit: Callable[..., Any], *symbols: Any) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return _lanewise(emit, a, b)

    def choose(a: Any, b: Any) -> Any:
        if a == _LANES:
            return (lambda a, b: apply(a, b)) if b == _LANES else (lambda a, b: apply(a, splat(b)))
        return (lambda a, b: apply(splat(a), b)) if b == _LANES else None

    for symbol in symbols:
        overload(symbol, strict=False)(choose)


_define_operator(ir.IRBuilder.fadd, operator.add, operator.iadd)
_define_operator(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define_operator(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define_operator(ir.IRBuilder.fdiv, operator.truediv, operator.itruediv)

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
_intrinsic: Callable[[Any], Any] = extending.intrinsic

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)
_WORDS, _HALF_WORDS = ir.VectorType(_INT, WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
_TILE = types.UniTuple(_LANES, WIDTH)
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
    return builder.shuffle_vector(vector, vector, _WORDS(order))


def _repeat(builder: Any, scalar: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0)), [0] * WIDTH)


def _llvm(builder: Any, name: str, *args: Any, result: Any = _VECTOR) -> Any:
    shape = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}"), args)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _across(builder: Any, combine: Callable[..., Any], lanes: Any) -> Any:
    for distance in (4, 2, 1):
        lanes = combine(builder, lanes, _shuffle(builder, lanes, [i ^ distance for i in range(WIDTH)]))
    return builder.extract_element(lanes, _INT(0))


def _operation(takes: Any = _LANES, gives: Any = _LANES) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits instructions callable in kernels, which leave out its `builder`."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *cgutils.unpack_tuple(builder, args[0]))

        def operation(typing: Any, *given: Any) -> Any:
            return gives(types.StarArgTuple([takes] * len(given))), generate

        return _intrinsic(operation)

    return decorate


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The eight elements from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, WIDTH)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (_LANES(array, types.intp), generate) if _is_floats(array) else None


@_intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, WIDTH)
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, _LANES), generate) if _is_floats(array) else None


@_intrinsic
def spread(typing: Any, array: Any, index: Any) -> Any:
    """One element in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, args, 1)))

    return (_LANES(array, types.intp), generate) if _is_floats(array) else None


#: One number in every lane.
splat = _operation(takes=types.float32)(_repeat)
maximum = _operation()(_larger)


@_intrinsic
def ramp(typing: Any) -> Any:
    """0, 1, ... 7."""
    return _LANES(), lambda context, builder, signature, args: _VECTOR([float(i) for i in range(WIDTH)])


@_operation()
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""
    return _llvm(builder, "fmuladd.v8f32", a, b, c)


@_operation()
def sqrt(builder: Any, a: Any) -> Any:
    return _llvm(builder, "sqrt.v8f32", a)


@_operation()
def absolute(builder: Any, a: Any) -> Any:
    return _llvm(builder, "fabs.v8f32", a)


@_operation()
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation()
def pairs(builder: Any, first: Any, second: Any) -> Any:
    """Round two vectors to 16-bit integers, and put both in each lane's bits."""
    # The sum's last bit counts ones, so its low bits are the rounded number.
    shift = _VECTOR([1.5 * 2**23] * WIDTH)
    low, high = (builder.bitcast(builder.fadd(lanes, shift), _WORDS) for lanes in (first, second))
    low, high = builder.and_(low, _WORDS([0xFFFF] * WIDTH)), builder.shl(high, _WORDS([16] * WIDTH))
    return builder.bitcast(builder.or_(low, high), _VECTOR)


@_intrinsic
def add_pair_products(typing: Any, a: Any, b: Any, sums: Any) -> Any:
    """Add both products of each lane's two `pairs` to `sums`, whose bits are 32-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = [builder.bitcast(lanes, _HALF_WORDS) for lanes in args[:2]]
        total = builder.bitcast(args[2], _WORDS)
        if "+avx2" in context.codegen().magic_tuple()[2]:  # LLVM does not find this instruction by itself.
            total = builder.add(total, _llvm(builder, "x86.avx2.pmadd.wd", *halves, result=_WORDS))
        else:
            for first in (0, 1):
                order = list(range(first, 2 * WIDTH, 2))
                wide = [builder.sext(_shuffle(builder, half, order), _WORDS) for half in halves]
                total = builder.add(total, builder.mul(*wide))
        return builder.bitcast(total, _VECTOR)

    return _LANES(_LANES, _LANES, _LANES), generate


@_operation()
def from_integers(builder: Any, sums: Any) -> Any:
    """The values of lanes whose bits are 32-bit integers."""
    return builder.sitofp(builder.bitcast(sums, _WORDS), _VECTOR)


@_operation()
def where_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a > b, and `otherwise` in the rest."""
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(gives=types.int64)
def greater_bits(builder: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says that a > b in lane i."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH)), ir.IntType(64))


@_operation(takes=_TILE, gives=_TILE)
def transpose(builder: Any, rows: Any) -> Any:
    """A tuple of eight vectors, with rows and lanes swapped."""
    vectors = cgutils.unpack_tuple(builder, rows)
    # Each round swaps one bit of the row number with the same bit of the lane number.
    for bit in (1, 2, 4):
        low = [WIDTH + lane - bit if lane & bit else lane for lane in range(WIDTH)]
        orders = [_WORDS([lane + shift for lane in low]) for shift in (0, bit)]
        vectors = [
            builder.shuffle_vector(vectors[row & ~bit], vectors[row | bit], orders[bool(row & bit)])
            for row in range(WIDTH)
        ]
    return cgutils.pack_array(builder, vectors)


@_operation(takes=types.int64, gives=types.int64)
def first_lane(builder: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""
    return builder.cttz(bits, cgutils.true_bit)


@_operation(takes=types.int64, gives=types.int64)
def count_bits(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_operation(gives=types.float32)
def total(builder: Any, lanes: Any) -> Any:
    return _across(builder, ir.IRBuilder.fadd, lanes)


@_operation(gives=types.float32)
def highest(builder: Any, lanes: Any) -> Any:
    return _across(builder, _larger, lanes)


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
    apply = _operation()(emit)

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

"""Vectors with a lane for each stretch, and tiles of them that stay in registers.

`get` and `put` count an array's entries in whole vectors.
"""

# mypy: allow-untyped-calls
import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features

from ownimpl.kernels.simd import Emitter, Instruction, Vector, address, choice, fused, instruction, joined, repeated

WIDTH = 8
TILE = 8 if "+avx512f" in (vars(config)["CPU_FEATURES"] or get_host_cpu_features()) else 4
"""How many sums are formed side by side. It suits the number of registers, and changes no result."""
SIDE = TILE // 2
FEW = 4
"""Up to so many states, a stage is compiled for each number."""

Row: TypeAlias = ir.Value

_WIDE, _INTEGERS = Vector(WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_PLACES, _ROW, _SQUARE = types.UniTuple(types.intp, WIDTH), types.UniTuple(_WIDE, TILE), types.UniTuple(_WIDE, SIDE**2)


def _address(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, further: int = 0) -> ir.Value:
    return address(builder, data, builder.mul(builder.add(at, at.type(further)), at.type(WIDTH)), _WIDE.llvm)


def _entry(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, further: ir.Value) -> ir.Value:
    return builder.load(builder.gep(builder.gep(data, [at]), [further]))


def _tuple(builder: ir.IRBuilder, parts: Iterable[ir.Value]) -> ir.Value:
    parts = list(parts)
    whole = ir.Constant(ir.ArrayType(parts[0].type, len(parts)), ir.Undefined)
    for position, part in enumerate(parts):
        whole = builder.insert_value(whole, part, position)
    return whole


def _parts(builder: ir.IRBuilder, whole: ir.Value) -> list[ir.Value]:
    return [builder.extract_value(whole, position) for position in range(whole.type.count)]


@instruction(_WIDE, None, types.intp)
def get(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
    return builder.load(_address(builder, data, at), align=8)


@instruction(types.void, None, types.intp, _WIDE)
def put(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, lanes: ir.Value) -> None:
    builder.store(lanes, _address(builder, data, at), align=8)


@instruction(types.CPointer(types.float64), None, types.intp)
def row_in(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
    """What `get` and `put` take in place of an array that begins at this vector."""
    return builder.gep(data, [builder.mul(at, at.type(WIDTH))])


@instruction(types.CPointer(types.float64), types.intp)
def local_row(builder: ir.IRBuilder, _: ir.Value) -> ir.Value:
    """The same for FEW vectors on the stack. Where the loops over them are unrolled, they stay in registers."""
    return builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(_WIDE.llvm, FEW)), ir.DoubleType().as_pointer())


@instruction(_WIDE, types.float64)
def everywhere(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return repeated(builder, value, _WIDE.llvm)


@instruction(_WIDE, _PLACES)
def as_floats(builder: ir.IRBuilder, places: ir.Value) -> ir.Value:
    return joined(builder, [builder.sitofp(each, ir.DoubleType()) for each in _parts(builder, places)], _WIDE.llvm)


@instruction(_PLACES, _WIDE)
def as_places(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
    wholes = builder.fptosi(lanes, ir.VectorType(ir.IntType(32), WIDTH))
    each = (builder.extract_element(wholes, ir.IntType(32)(lane)) for lane in range(WIDTH))
    return _tuple(builder, (builder.zext(whole, cgutils.intp_t) for whole in each))


@instruction(_PLACES, None, types.intp)
def places_at(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
    """Eight consecutive entries, whose bits are those of integers."""
    data = builder.bitcast(data, at.type.as_pointer())
    return _tuple(builder, (_entry(builder, data, at, at.type(lane)) for lane in range(WIDTH)))


@instruction(_WIDE, None, types.intp, types.intp)
def confine(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, stop: ir.Value) -> ir.Value:
    """In a vector of integers, put 0 for those that are not from 0 up to `stop`. The result is NaN there, or else 0."""
    place = builder.bitcast(_address(builder, data, at), _INTEGERS.as_pointer())
    integers = builder.load(place, align=8)
    is_within = builder.icmp_unsigned("<", integers, repeated(builder, stop, _INTEGERS))
    builder.store(builder.select(is_within, integers, ir.Constant(_INTEGERS, None)), place, align=8)
    return builder.select(is_within, ir.Constant(_WIDE.llvm, None), ir.Constant(_WIDE.llvm, [math.nan] * WIDTH))


@instruction(_WIDE, None, types.intp, _PLACES)
def gather(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, places: ir.Value) -> ir.Value:
    """The entries that are `at` past each place. Single loads are quicker than the processor's own gather."""
    return joined(builder, [_entry(builder, data, at, place) for place in _parts(builder, places)], _WIDE.llvm)


@instruction(_WIDE, _WIDE, _WIDE)
def look_up(builder: ir.IRBuilder, entries: ir.Value, integers: ir.Value) -> ir.Value:
    """entries[n] for each integer n, which is below WIDTH."""
    indices = builder.bitcast(integers, _INTEGERS)
    each = (builder.extract_element(indices, ir.IntType(32)(lane)) for lane in range(WIDTH))
    return joined(builder, [builder.extract_element(entries, index) for index in each], _WIDE.llvm)


@instruction(_ROW, _ROW, _WIDE, _WIDE)
def add_by_integer(builder: ir.IRBuilder, tile: ir.Value, integers: ir.Value, lanes: ir.Value) -> ir.Value:
    """Add each lane to tile[n], where n is that lane's integer."""
    indices = builder.bitcast(integers, _INTEGERS)
    matches = (builder.icmp_signed("==", indices, ir.Constant(_INTEGERS, [n] * WIDTH)) for n in range(TILE))
    pairs = zip(matches, _parts(builder, tile), strict=True)
    return _tuple(builder, (builder.select(is_own, builder.fadd(old, lanes), old) for is_own, old in pairs))


def _filled(kind: types.UniTuple) -> Instruction:
    define: Callable[..., Instruction] = instruction(kind, _WIDE)
    return define(lambda builder, lanes: _tuple(builder, [lanes] * kind.count))


row_of, square_of = _filled(_ROW), _filled(_SQUARE)


@instruction(types.void, None, types.intp, None)
def put_all(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, tile: ir.Value) -> None:
    for further, lanes in enumerate(_parts(builder, tile)):
        builder.store(lanes, _address(builder, data, at, further), align=8)


def _along_a_row(combine: Emitter) -> Instruction:
    """(tile, lanes, array, at) -> the tile of combine(lanes, the number at + n, tile[n])."""

    def emit(builder: ir.IRBuilder, tile: ir.Value, lanes: ir.Value, data: ir.Value, at: ir.Value) -> ir.Value:
        numbers = (repeated(builder, _entry(builder, data, at, at.type(n)), _WIDE.llvm) for n in range(TILE))
        pairs = zip(numbers, _parts(builder, tile), strict=True)
        return _tuple(builder, (combine(builder, lanes, *pair) for pair in pairs))

    return instruction(_ROW, _ROW, _WIDE, None, types.intp)(emit)


add_multiples = _along_a_row(fused)
best_of_sums = _along_a_row(lambda builder, a, b, old: choice(">")(builder, builder.fadd(a, b), old))


@instruction(_SQUARE, _SQUARE, None, types.intp, types.intp)
def add_products(builder: ir.IRBuilder, tile: ir.Value, data: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """tile[m * SIDE + n] + the vector left + m * the vector right + n."""
    lefts, rights = (
        [builder.load(_address(builder, data, at, n), align=8) for n in range(SIDE)] for at in (left, right)
    )
    pairs = ((one, other) for one in lefts for other in rights)
    return _tuple(builder, (fused(builder, *pair, old) for pair, old in zip(pairs, _parts(builder, tile), strict=True)))

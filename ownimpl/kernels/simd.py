"""Several floats at a time, inside kernels.

numba will not vectorise a sum without fast-math flags, nor keep a row of sums in registers. `Lanes` is an LLVM
vector, so the kernels say exactly what is added to what; LLVM maps it to whatever the processor has. Arithmetic takes
vectors of any one width, and numbers beside them. Here four lanes hold four states; `lockstep.lanes` makes wider ones.
Arrays must be C-contiguous, and are addressed by flat position, unchecked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4
Lanes: TypeAlias = ir.Value
Emitter: TypeAlias = Callable[..., ir.Value]
Instruction: TypeAlias = Callable[..., Lanes]
Signature: TypeAlias = Callable[..., Any]

_POSITION = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, count: int) -> None:
        self.count, self.llvm = count, ir.VectorType(ir.DoubleType(), count)
        super().__init__(name=f"ownimpl.Lanes{count}")


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))  # type: ignore[no-untyped-call]
_LANES = Vector(LANES)


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


def _intrinsic(arity: int, signature: Signature, emit: Emitter) -> Instruction:
    def generate(context: Any, builder: ir.IRBuilder, typed: Any, values: list[ir.Value]) -> ir.Value:
        plain = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(typed.args, values, strict=True)
        ]
        emitted = emit(builder, *plain)
        return context.get_dummy_value() if typed.return_type is types.void else emitted

    def define(*given: types.Type) -> object:
        is_strided = any(isinstance(kind, types.Array) and kind.layout != "C" for kind in given)
        return None if is_strided else (signature(*given), generate)

    by_arity: dict[int, Callable[..., object]] = {
        1: lambda context, a: define(a),
        2: lambda context, a, b: define(a, b),
        3: lambda context, a, b, c: define(a, b, c),
        4: lambda context, a, b, c, d: define(a, b, c, d),
    }
    return intrinsic(by_arity[arity])


def instruction(result: types.Type, *operands: types.Type | None) -> Callable[[Emitter], Instruction]:
    """Make a kernel function from one that emits LLVM code. An operand of None is any array or vector."""

    def signature(*given: types.Type) -> object:
        return result(*(actual if wanted is None else wanted for wanted, actual in zip(operands, given, strict=True)))

    return lambda emit: _intrinsic(len(operands), signature, emit)


def _lane_by_lane(*given: types.Type) -> object:
    vector = next((kind for kind in given if isinstance(kind, Vector)), None)
    return vector and vector(*(kind if isinstance(kind, Vector) else types.float64 for kind in given))


def _widened(builder: ir.IRBuilder, values: Sequence[ir.Value]) -> list[ir.Value]:
    kind = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    return [value if value.type == kind else repeated(builder, value, kind) for value in values]


def _elementwise(arity: int) -> Callable[[Emitter], Instruction]:
    return lambda emit: _intrinsic(arity, _lane_by_lane, lambda builder, *all: emit(builder, *_widened(builder, all)))


def _shuffled(builder: ir.IRBuilder, lanes: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(_POSITION, len(order)), order))


def joined(builder: ir.IRBuilder, values: Sequence[ir.Value], kind: ir.VectorType) -> ir.Value:
    lanes = ir.Constant(kind, ir.Undefined)
    for position, value in enumerate(values):
        lanes = builder.insert_element(lanes, value, _POSITION(position))
    return lanes


def repeated(builder: ir.IRBuilder, value: ir.Value, kind: ir.VectorType) -> ir.Value:
    return _shuffled(builder, joined(builder, [value], kind), [0] * kind.count)


def address(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())


def fused(builder: ir.IRBuilder, *operands: ir.Value) -> ir.Value:
    """a * b + c"""
    kind = operands[0].type
    function = builder.module.declare_intrinsic(f"llvm.fmuladd.v{kind.count}f64", (), ir.FunctionType(kind, [kind] * 3))
    return builder.call(function, operands)


def _entry(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
    return builder.load(builder.gep(data, [at]))


item = _intrinsic(2, lambda array, at: array.dtype(array, types.intp), _entry)


@instruction(types.void, None, types.intp, types.float64)
def set_item(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, value: ir.Value) -> None:
    builder.store(value, builder.gep(data, [at]))


@instruction(_LANES, None, types.intp)
def load(builder: ir.IRBuilder, data: ir.Value, at: ir.Value) -> ir.Value:
    return builder.load(address(builder, data, at, _LANES.llvm), align=8)


@instruction(types.void, None, types.intp, None)
def store(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, lanes: ir.Value) -> None:
    builder.store(lanes, address(builder, data, at, lanes.type), align=8)


@instruction(types.void, None, types.intp, _LANES)
def store_uint16(builder: ir.IRBuilder, data: ir.Value, at: ir.Value, lanes: ir.Value) -> None:
    whole = builder.fptosi(lanes, ir.VectorType(_POSITION, LANES))
    narrow = builder.trunc(whole, ir.VectorType(ir.IntType(16), LANES))
    builder.store(narrow, address(builder, data, at, narrow.type), align=2)


@instruction(_LANES, types.float64, types.float64, types.float64, types.float64)
def pack(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
    return joined(builder, values, _LANES.llvm)


@instruction(types.float64, None, types.intp)
def lane(builder: ir.IRBuilder, lanes: ir.Value, position: ir.Value) -> ir.Value:
    return builder.extract_element(lanes, position)


@instruction(_LANES, types.float64)
def splat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return repeated(builder, value, _LANES.llvm)


multiply_add = _elementwise(3)(fused)


@_elementwise(4)
def where_greater(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


def _on_bits(*steps: tuple[Emitter, int]) -> Instruction:
    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        whole = ir.VectorType(ir.IntType(64), lanes.type.count)
        bits = builder.bitcast(lanes, whole)
        for operation, operand in steps:
            bits = operation(builder, bits, ir.Constant(whole, [operand] * whole.count))
        return builder.bitcast(bits, lanes.type)

    return _elementwise(1)(emit)


as_exponent = _on_bits((ir.IRBuilder.shl, 52))
"""The float whose exponent field is the lowest bits of this one."""
exponent_field = _on_bits((ir.IRBuilder.lshr, 52), (ir.IRBuilder.or_, (1023 + 52) << 52))
"""Of a positive float, plus 2^52."""
mantissa = _on_bits((ir.IRBuilder.and_, (1 << 52) - 1), (ir.IRBuilder.or_, 1023 << 52))
"""From 1 up to 2."""


def choice(comparison: str) -> Emitter:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _reduction(combine: Emitter) -> Instruction:
    def emit(builder: ir.IRBuilder, lanes: ir.Value) -> ir.Value:
        while half := lanes.type.count // 2:
            halves = (_shuffled(builder, lanes, [*range(first, first + half)]) for first in (0, half))
            lanes = combine(builder, *halves)
        return builder.extract_element(lanes, _POSITION(0))

    return instruction(types.float64, None)(emit)


maximum, minimum = _elementwise(2)(choice(">")), _elementwise(2)(choice("<"))  # A NaN first operand gives the second.
total, largest, smallest = _reduction(ir.IRBuilder.fadd), _reduction(choice(">")), _reduction(choice("<"))


def _define_operator(symbol: Callable[..., object], emit: Emitter) -> None:
    type_callable(symbol)(lambda context: lambda a, b: _lane_by_lane(a, b))
    for kinds in ((Vector, Vector), (Vector, types.Float), (types.Float, Vector)):
        lower_builtin(symbol, *kinds)(lambda context, builder, _, values: emit(builder, *_widened(builder, values)))  # type: ignore[no-untyped-call]


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)

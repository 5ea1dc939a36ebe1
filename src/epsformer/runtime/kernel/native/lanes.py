"""SIMD vectors for Numba.

Numba vectorises loops only with fast-math flags or with checks that cost more than our short
loops do. Here each function is one LLVM instruction with no flags, so the compiler can neither
reorder sums nor fuse anything but `fma`. The arithmetic takes scalars too, with equal results.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from epsformer.runtime.kernel.program import VECTOR_BYTES


class Lanes(types.Type):
    """`VECTOR_BYTES` bytes of floats, which LLVM splits over the machine's own registers."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def filled(kind: Any, value: float) -> Any:
    """An LLVM constant of type ``kind`` with ``value`` in every lane."""
    if isinstance(kind, ir.VectorType):
        return ir.Constant(kind, [ir.Constant(kind.element, value)] * kind.count)
    return ir.Constant(kind, value)


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a b + c, fused where the machine can."""
    kind = a.type
    vector = isinstance(kind, ir.VectorType)
    name = f"v{kind.count}{kind.element.intrinsic_name}" if vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.{name}")
    return builder.call(function, [a, b, c])


def emit_at_least(builder: Any, a: Any, floor: float) -> Any:
    """max(a, floor). A NaN stays a NaN."""
    least = filled(a.type, floor)
    return builder.select(builder.fcmp_ordered("<", a, least), least, a)


def emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's form of a code generator that needs only the builder and the operands."""
    return lambda context, builder, signature, operands: emit(builder, *operands)


def binary(instruction: Callable[..., Any]) -> Any:
    return intrinsic(lambda context, a, b: (a(a, a), emitting(instruction)))


add = binary(ir.IRBuilder.fadd)
subtract = binary(ir.IRBuilder.fsub)
multiply = binary(ir.IRBuilder.fmul)
divide = binary(ir.IRBuilder.fdiv)
maximum = binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), emitting(emit_fma)


@intrinsic
def relu(context: Any, a: Any) -> Any:
    return a(a), emitting(lambda builder, value: emit_at_least(builder, value, 0.0))


@intrinsic
def from_lane(context: Any, first: Any, a: Any, b: Any) -> Any:
    """``a`` in the lanes from ``first`` on, and ``b`` in those before."""

    def emit(builder: Any, start: Any, later: Any, earlier: Any) -> Any:
        kind = ir.VectorType(ir.IntType(a.dtype.bitwidth), a.count)
        starts = emit_splat(builder, builder.trunc(start, kind.element), a.count)
        lanes = ir.Constant(kind, list(range(a.count)))
        return builder.select(builder.icmp_signed(">=", lanes, starts), later, earlier)

    return a(types.int64, a, a), emitting(emit)


def emit_splat(builder: Any, value: Any, count: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(blank, value, cgutils.int32_t(0))
    zeros = ir.Constant(ir.VectorType(cgutils.int32_t, count), None)
    return builder.shuffle_vector(first, blank, zeros)


@intrinsic
def splat(context: Any, scalar: Any) -> Any:
    """A vector with ``scalar`` in every lane."""
    lanes = Lanes(scalar)
    return lanes(scalar), emitting(lambda builder, value: emit_splat(builder, value, lanes.count))


def vector_address(builder: Any, pointer: Any, index: Any, lanes: Lanes) -> Any:
    kind = ir.VectorType(pointer.type.pointee, lanes.count)
    return builder.bitcast(builder.gep(pointer, [index]), kind.as_pointer())


@intrinsic
def load(context: Any, pointer: Any, index: Any) -> Any:
    """The vector that starts at ``pointer[index]``."""
    lanes = Lanes(pointer.dtype)

    def emit(builder: Any, start: Any, offset: Any) -> Any:
        return builder.load(vector_address(builder, start, offset, lanes), align=4)

    return lanes(pointer, types.intp), emitting(emit)


@intrinsic
def store(context: Any, pointer: Any, index: Any, vector: Any) -> Any:
    lanes = Lanes(pointer.dtype)

    def emit(builder: Any, start: Any, offset: Any, value: Any) -> None:
        builder.store(value, vector_address(builder, start, offset, lanes), align=4)

    return types.void(pointer, types.intp, lanes), emitting(emit)


@intrinsic
def lane_count(context: Any, pointer: Any) -> Any:
    """How many of the floats at ``pointer`` make a vector."""
    count = cgutils.intp_t(Lanes(pointer.dtype).count)
    return types.intp(pointer), emitting(lambda builder, start: count)


@intrinsic
def number(context: Any, pointer: Any, value: Any) -> Any:
    """``value`` as the type of float at ``pointer``. Numba's own constants are float64."""
    return pointer.dtype(pointer, pointer.dtype), emitting(lambda builder, start, cast: cast)

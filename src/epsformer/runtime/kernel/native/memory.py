"""Pointers and shared words for Numba, and the options that all native functions share."""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from epsformer.runtime.kernel.native.lanes import emitting
from epsformer.runtime.kernel.program import VECTOR_BYTES
from epsformer.runtime.kernel.threads import NEXT_TILE, STOP

# Nothing here allocates, so arrays need no reference counts, which threads would fight over.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "boundscheck": False}
internal = njit(no_cpython_wrapper=True, **OPTIONS)
inlined = njit(no_cpython_wrapper=True, forceinline=True, **OPTIONS)


@intrinsic
def address(context: Any, array: Any) -> Any:
    """A pointer to the first element of ``array``."""

    def generate(target: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return target.make_array(array)(target, builder, operands[0]).data

    return types.CPointer(array.dtype)(array), generate


@intrinsic
def at(context: Any, pointer: Any, index: Any) -> Any:
    """A pointer to ``pointer[index]``."""
    return pointer(pointer, types.intp), emitting(lambda builder, p, i: builder.gep(p, [i]))


@intrinsic
def aligned(context: Any, pointer: Any) -> Any:
    """The first address from ``pointer`` on that is a multiple of `VECTOR_BYTES`."""

    def emit(builder: Any, start: Any) -> Any:
        gap = builder.neg(builder.ptrtoint(start, cgutils.intp_t))
        return cgutils.pointer_add(builder, start, builder.and_(gap, gap.type(VECTOR_BYTES - 1)))

    return pointer(pointer), emitting(emit)


@intrinsic(prefer_literal=True)
def stack_words(context: Any, count: Any) -> Any:
    """Room on the stack for a constant number of 64-bit integers."""

    def emit(builder: Any, _: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), size=count.literal_value)

    return types.CPointer(types.int64)(count), emitting(emit)


@intrinsic
def take_tile(context: Any, control: Any) -> Any:
    """The number of a tile that no other thread has."""

    def emit(builder: Any, words: Any) -> Any:
        word = builder.gep(words, [cgutils.intp_t(NEXT_TILE)])
        return builder.atomic_rmw("add", word, words.type.pointee(1), "monotonic")

    return types.int64(control), emitting(emit)


@intrinsic
def stopped(context: Any, control: Any) -> Any:
    """Whether the caller has given up."""

    def emit(builder: Any, words: Any) -> Any:
        flag = builder.load_atomic(builder.gep(words, [cgutils.intp_t(STOP)]), "monotonic", 8)
        return builder.icmp_signed("!=", flag, flag.type(0))

    return types.boolean(control), emitting(emit)

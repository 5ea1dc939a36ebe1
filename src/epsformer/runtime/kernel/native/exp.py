"""A vectorised exp for scores whose top has been subtracted.

With k = round(x / ln 2) and r = x - k ln 2, exp(x) = 2^k exp(r), and |r| ≤ 0.35. The high part of
ln 2 is short, so its product with k is exact. Taylor's series for exp(r) is cut off below a tenth
of an ulp, and Horner's rule ends with 1 + r (...): the error is under 2 ulp, and exp(0) = 1.
"""

import math
from decimal import Context, Decimal
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from epsformer.runtime.kernel.native.lanes import emit_at_least, emit_fma, emitting, filled

LN2_HIGH = 0.693145751953125  # 15 bits
LN2_LOW = float(Context(prec=40).subtract(Decimal(2).ln(Context(prec=40)), Decimal(LN2_HIGH)))
LIFT = 64  # 2^(k + LIFT) is a normal number even where the result is not


class Format(NamedTuple):
    fraction_bits: int
    exponent_bias: int
    degree: int
    underflow: float  # exp of this, or of anything lower, rounds to 0


FORMATS = {64: Format(52, 1023, 13, -750.0), 32: Format(23, 127, 7, -110.0)}


@intrinsic
def exp(context: Any, lanes: Any) -> Any:
    """exp(x) in each lane, for x ≤ 0, with gradual underflow. A NaN stays a NaN."""
    return lanes(lanes), emitting(lambda builder, x: emit_exp(builder, x, lanes.dtype.bitwidth))


@intrinsic
def exp_pair(context: Any, lanes: Any, other: Any) -> Any:
    """`exp` of two vectors, step by step together: one alone would wait for its own results."""
    pair, count = types.UniTuple(lanes, 2), lanes.count

    def generate(target: Any, builder: Any, signature: Any, operands: Any) -> Any:
        def pick(a: Any, b: Any, start: int, size: int) -> Any:
            indices = ir.VectorType(ir.IntType(32), size)(list(range(start, start + size)))
            return builder.shuffle_vector(a, b, indices)

        both = emit_exp(builder, pick(operands[0], operands[1], 0, 2 * count), lanes.dtype.bitwidth)
        return target.make_tuple(builder, pair, [pick(both, both, i, count) for i in (0, count)])

    return pair(lanes, lanes), generate


def emit_exp(builder: Any, x: Any, bits: int) -> Any:
    form = FORMATS[bits]

    def constant(value: float) -> Any:
        return filled(x.type, value)

    x = emit_at_least(builder, x, form.underflow)
    # Adding this rounds to an integer, and leaves the exponent of 2^(k + LIFT) in the low bits.
    shift = constant(1.5 * 2.0**form.fraction_bits + form.exponent_bias + LIFT)
    shifted = emit_fma(builder, x, constant(1 / math.log(2)), shift)
    k = builder.fsub(shifted, shift)
    r = emit_fma(builder, k, constant(-LN2_HIGH), x)
    r = emit_fma(builder, k, constant(-LN2_LOW), r)
    series = constant(1 / math.factorial(form.degree))
    for power in reversed(range(form.degree)):
        series = emit_fma(builder, series, r, constant(1 / math.factorial(power)))
    integers = ir.VectorType(ir.IntType(bits), x.type.count)
    scale = builder.shl(builder.bitcast(shifted, integers), filled(integers, form.fraction_bits))
    lifted = builder.fmul(series, builder.bitcast(scale, x.type))
    return builder.fmul(lifted, constant(2.0**-LIFT))

from fractions import Fraction

import numpy as np
import pytest

from epsformer.constructions import gates
from epsformer.constructions.blocks import Block, Head, Unit
from epsformer.constructions.builder import Builder
from epsformer.numeric.rational import Q
from epsformer.runtime import reference


def run(blocks, values, exact=False):
    """Feed-forward blocks of width 1 on ``values``."""
    builder = Builder(1, 1, exact=exact)
    builder.add(*blocks)
    return reference.forward(builder.weights(), np.array(values).reshape(-1, 1, 1), 1).ravel()


@pytest.mark.parametrize(("flat", "turned"), [("left", 0), ("middle", 2), ("right", 4)])
@pytest.mark.parametrize("seed", range(10))
def test_the_three_cases_of_the_gate_are_exact(flat, turned, seed):
    rng = np.random.default_rng(seed)
    numbers = [Q(int(rng.integers(1, 999)), int(rng.integers(1, 99))) for _ in range(9)]
    pieces = [(numbers[i] * (-1) ** (i + seed), numbers[i + 3] - 9) for i in range(3)]
    pieces[turned // 2] = (0, pieces[turned // 2][1])
    c1, c2 = -numbers[6], numbers[7]
    ramp = (c2 - c1) / (2 + numbers[8])
    gate = gates.three_piece(pieces, (c1, c2), ramp, flat)
    assert [side for side, _, _ in gate.relus] == [-1] * turned + [1] * (4 - turned)

    def wanted(t):
        a, b = pieces[(t >= c1) + (t >= c2)]
        return a * t + b

    off = [c1 - 10**9, c1 - ramp, c1, (c1 + c2 - ramp) / 2, c2 - ramp, c2, c2 + 10**9]
    expected = [wanted(t) for t in off] + [(wanted(c - ramp) + wanted(c)) / 2 for c in (c1, c2)]
    inputs = [*off, c1 - ramp / 2, c2 - ramp / 2]
    outputs = run([gate.block({0: 1}, {0: 1}, scale=numbers[0])], inputs, exact=True)
    assert (outputs - inputs).tolist() == expected


@pytest.mark.parametrize(
    ("pieces", "ramp", "flat"),
    [([(1, 0)] * 3, 1, None), ([(0, 0), (1, 0), (0, 0)], 1, "middle"), ([(0, 0)] * 3, 2, None)],
)
def test_a_gate_needs_a_constant_piece_and_room_for_its_ramps(pieces, ramp, flat):
    with pytest.raises(ValueError, match="expected"):
        gates.three_piece(pieces, (0, 4), ramp, flat)


def test_the_guard_is_exact_for_huge_floats():
    x = [-1.7e308, -1e17, -1, 0.5, 2, 1e17, 1.7e308]
    assert run(gates.guard({0: (-1, 2)}), x).tolist() == [-3, -3, -3, -1.5, 0, 0, 0]


def test_affine_is_exact():
    x = [Q(-7, 3), Q(0), Q(5)]
    assert run(gates.affine({0: (Q(2, 7), 3)}), x, True).tolist() == [2 * t / 7 + 3 for t in x]


@pytest.mark.parametrize("exact", [False, True])
def test_the_builder_keeps_blocks_runs_and_heads_in_order(exact):
    builder = Builder(2, 2, exact=exact)
    with builder.stage("first", ""):
        builder.add(Block((Unit({0: 1}, Fraction(-1, 2), {1: 2}),)))
        builder.add_run(3, w_1=0, b_1=0, w_2=0, b_2=[[1, 0], [2, 0], [4, 0]])
    with builder.stage("empty", ""):
        builder.label(1, "twice the excess")
    with builder.stage("mean", ""):
        builder.add(Block(heads=(Head(value={1: 1}, write={0: 1}),)))
    weights = builder.weights(pos=[[0, 0], [1, 0]])
    assert [(s.name, s.start, s.stop) for s in builder.stages] == [("first", 0, 4), ("mean", 4, 5)]
    assert builder.labels[0].after == 4
    if exact:
        assert weights.b_1[0, 0] == Q(-1, 2)
    else:
        assert reference.forward(weights, np.ones((1, 2, 1)), 2).tolist() == [[[10, 1], [11, 3]]]

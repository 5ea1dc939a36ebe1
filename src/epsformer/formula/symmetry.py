"""Proving from the graph that permuting the tokens permutes the result.

For each node, each axis gets an action, with this meaning: permuting the tokens of x permutes the
node's value along all its moving axes at once, and changes nothing else.

- UNIFORM: the value does not vary along the axis, so it may be taken as moving or as fixed.
- FIXED: the axis does not move.
- Otherwise it moves. Reshaping can merge axes, so the action lists where the token axes lie
  within this one, each as the product of the lengths before it. A plain token axis is (1,).
"""

import itertools
import math
import operator

import numpy as np

from epsformer.formula.graph import ALONG, ELEMENTWISE, REDUCTIONS, Graph, Node
from epsformer.formula.render import describe
from epsformer.numeric.functions import Array

Action = tuple[int, ...] | None
UNIFORM, FIXED, TOKENS = None, (), (1,)


class _Asymmetric(Exception):
    """What a node does that depends on the order of the tokens."""


def asymmetry(graph: Graph) -> str | None:
    """None if the graph proves f equivariant; else why it does not.

    >>> from epsformer.formula.parsing.parse import parse
    >>> asymmetry(parse("x - median(x)", 3, 1)), asymmetry(parse("x - x[0]", 3, 1))
    (None, 'x[0] picks tokens by position')
    """
    if graph.tokens == 1:
        return None
    actions = _actions(graph)
    if isinstance(actions, str):
        return actions
    rows, columns = actions[-1]
    if rows in (UNIFORM, TOKENS) and not columns:
        return None
    result = describe(graph, len(graph.nodes) - 1)
    if columns:
        return f"{result} has a column for each token, so its columns depend on their order"
    return f"the rows of {result} do not follow the tokens when those are reordered"


def condition_asymmetry(graph: Graph) -> str | None:
    """None if the graph proves that a condition ignores the tokens' order; else why not."""
    actions = None if graph.tokens == 1 else _actions(graph)
    return actions if isinstance(actions, str) else None


def token_axes(graph: Graph) -> list[tuple[int, ...]] | None:
    """For each node, the axes that a permutation of the tokens permutes in the same way, with
    nothing else changed; empty if the node is not of that kind. None if the graph is asymmetric."""
    actions = _actions(graph) if graph.tokens > 1 else None
    if actions is None or isinstance(actions, str):
        return None
    found = []
    for node, moves in zip(graph.nodes, actions, strict=True):
        axes = tuple(i for i, action in enumerate(moves) if action)
        found.append(axes if all(node.shape[i] == graph.tokens for i in axes) else ())
    return found


def _actions(graph: Graph) -> list[list[Action]] | str:
    actions: list[list[Action]] = []
    for index, node in enumerate(graph.nodes):
        try:
            found = _step(graph, node, [actions[arg] for arg in node.args])
        except _Asymmetric as reason:
            return f"{describe(graph, index)} {reason}"
        actions.append([a if n > 1 else UNIFORM for a, n in zip(found, node.shape, strict=True)])
    return actions


def _step(graph: Graph, node: Node, operands: list[list[Action]]) -> list[Action]:
    op, axis = node.op, node.axis
    if op == "input":
        return [TOKENS, FIXED]
    if (value := node.value) is not None:
        return [
            UNIFORM if (value == value.take([0], i)).all() else FIXED for i in range(value.ndim)
        ]
    values = [graph.nodes[arg].value for arg in node.args]
    if op == "matmul":  # the sum over q of products with the axes (..., p, q, r)
        (a, b), (left, right) = operands, values
        factors = [[*a, UNIFORM], [*b[:-2], UNIFORM, *b[-2:]]]
        values = [
            None if left is None else left[..., None],
            None if right is None else right[..., None, :, :],
        ]
        *rest, _, columns = _entrywise(factors, values, graph.tokens)
        return [*rest, columns]
    if op in (*ELEMENTWISE, "where", "broadcast"):
        operands = [[UNIFORM] * (len(node.shape) - len(a)) + a for a in operands]
    first = operands[0]
    if op in (*ELEMENTWISE, "where"):
        return _entrywise(operands, values, graph.tokens)
    if op == "transpose":
        return [first[i] for i in node.indices]
    if op == "reshape":
        return _reshape(first, graph.nodes[node.args[0]].shape, node.shape, graph.tokens)
    if op == "concat":
        if any(actions[axis] for actions in operands):
            raise _Asymmetric("joins arrays along the token axis")
        return _join([[*a[:axis], FIXED, *a[axis + 1 :]] for a in operands])
    if op not in (*REDUCTIONS, *ALONG, "take") or op == "softmax":
        return first
    action = first[axis]
    if op == "take" and action:
        length = graph.nodes[node.args[0]].shape[axis]
        if (length, node.indices) != (2, (1, 0)):  # "the other of two tokens" is symmetric
            raise _Asymmetric("picks tokens by position")
    elif op == "cumsum" and action:
        raise _Asymmetric("adds up tokens in their order")
    elif op == "cumsum" or (op == "sort" and action):
        action = FIXED
    return [*first[:axis], action, *first[axis + 1 :]]


def _entrywise(operands: list[list[Action]], values: list[Array | None], n: int) -> list[Action]:
    """The actions of the operands that depend on x, and then of each constant."""
    moving = [a for a, value in zip(operands, values, strict=True) if value is None]
    joined = _join(moving or operands)
    for actions, value in zip(operands, values, strict=True):
        if value is not None:
            joined = _with_constant(value, joined, n) or _join([joined, actions])
    return joined


def _join(operands: list[list[Action]]) -> list[Action]:
    """Operands that are combined entry by entry must move alike."""
    joined: list[Action] = []
    for actions in zip(*operands, strict=True):
        distinct = set(actions) - {UNIFORM}
        if len(distinct) > 1:
            raise _Asymmetric("pairs each token with a value that depends on its position")
        joined.append(distinct.pop() if distinct else UNIFORM)
    return joined


def _with_constant(value: Array, other: list[Action], n: int) -> list[Action] | None:
    """The actions, if ``value`` is a constant like eye(n): it varies along two token axes, yet
    is unchanged when both are permuted. A swap and a cycle generate all permutations."""
    value = value.reshape((1,) * (len(other) - value.ndim) + value.shape)
    varying = [i for i in range(value.ndim) if (value != value.take([0], i)).any()]
    moving = [i for i in varying if other[i]]
    free = [i for i in varying if other[i] is UNIFORM and value.shape[i] == n]
    if not moving or any(other[i] != TOKENS or value.shape[i] != n for i in moving):
        return None
    for axes in (moving, moving + free):
        moved = [value, value]
        for i in axes:
            moved = [moved[0].take([1, 0, *range(2, n)], i), np.roll(moved[1], 1, i)]
        if all(np.array_equal(value, m) for m in moved):
            return [
                TOKENS if i in axes else FIXED if i in varying else a for i, a in enumerate(other)
            ]
    return None


def _reshape(
    actions: list[Action], old: tuple[int, ...], new: tuple[int, ...], n: int
) -> list[Action]:
    """An axis spans [start, stop) in the running product of the lengths."""
    starts = list(itertools.accumulate(old, operator.mul, initial=1))
    tokens = [starts[i] * offset for i, action in enumerate(actions) for offset in action or ()]
    uniform = [starts[i : i + 2] for i, action in enumerate(actions) if action is UNIFORM]
    result: list[Action] = []
    for axis in range(len(new)):
        start, stop = math.prod(new[:axis]), math.prod(new[: axis + 1])
        inside = tuple(t // start for t in tokens if t % start == 0 and stop % (t * n) == 0)
        flat = any(start % low == 0 and high % stop == 0 for low, high in uniform)
        result.append(UNIFORM if flat else inside)
    if sum(len(action or ()) for action in result) != len(tokens):
        raise _Asymmetric("splits the token axis")
    return result

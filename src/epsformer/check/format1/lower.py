"""From an expression graph to a program, as format 1 has it."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from epsformer.check.format1 import switches
from epsformer.check.format1.algebra import LONGEST_SUM, Algebra
from epsformer.check.format1.lanes import Lanes, align, combine
from epsformer.formula.constraints import comparisons
from epsformer.formula.graph import ELEMENTWISE, STRUCTURE, Graph, Node
from epsformer.numeric.functions import UNARY
from epsformer.numeric.rational import ONE, Q, exact
from epsformer.program import lines
from epsformer.program.algebra import constant
from epsformer.program.curve import EXP
from epsformer.program.elaborate import require_room
from epsformer.program.form import Form
from epsformer.program.lanes import along
from epsformer.program.ranges import find_ranges
from epsformer.program.region import Region
from epsformer.program.rules.products import token_product
from epsformer.program.steps import Program


def lower(graph: Graph, region: Region, slack: float) -> Program:
    """The program that computes ``graph`` on ``region``, whatever ``slack`` is.

    ``slack`` sets the size of the ``unknown`` step that a product over many tokens may need.
    With none, such a product goes token by token.
    """
    algebra = Algebra(graph)
    if region.condition is not None:
        _note_condition(algebra, region.condition)
    product = partial(_product, algebra, region, exact(slack))
    arrays = _Lowering(algebra, product if slack > 0 else None).run(graph)
    return algebra.finish(list(arrays[-1].spread(algebra, 0).forms[0]))


def _product(algebra: Algebra, region: Region, slack: Q, a: Form) -> Form:
    [span] = find_ranges(algebra.finish([a]), region).outputs
    return token_product(algebra, a, span, slack)


def _note_condition(algebra: Algebra, condition: Graph) -> None:
    """Note each comparison that must hold for ``condition`` to hold."""
    arrays = _Lowering(algebra, None).run(condition)
    for smaller, larger in comparisons(condition):
        for gap in combine(algebra, Form.__sub__, arrays[larger], arrays[smaller]).forms.flat:
            algebra.know(gap)
    algebra.guarded.clear()


class _Lowering:
    def __init__(self, algebra: Algebra, product: Callable[[Form], Form] | None) -> None:
        self.algebra = algebra
        self.tokens = algebra.tokens
        self.across: dict[str, Callable[[Form], Form]] = {
            "sum": lambda a: algebra.mean(a).scaled(Q(self.tokens)),
            "mean": algebra.mean,
            "max": algebra.top,
            "min": lambda a: -algebra.top(-a),
        }
        if product is not None:
            self.across["prod"] = product
        self.pairs: dict[str, Callable[[Form, Form], Form]] = {
            "add": Form.__add__,
            "sub": Form.__sub__,
            "mul": partial(switches.multiply, algebra),
            "div": algebra.divide,
            "pow": algebra.power,
            "minimum": algebra.minimum,
            "maximum": algebra.maximum,
            "less": algebra.less,
            "less_equal": lambda a, b: constant(ONE) - algebra.less(b, a),
        }

    def run(self, graph: Graph) -> list[Lanes]:
        """The value of each node."""
        arrays: list[Lanes] = []
        entries = 0
        for index, node in enumerate(graph.nodes):
            self.algebra.source = index if graph is self.algebra.graph else 0
            operands = [arrays[arg] for arg in node.args]
            shared = node.op == "input" or any(a.axis is not None for a in operands)
            entries += math.prod(node.shape) // (self.tokens if shared else 1)
            require_room(entries)
            arrays.append(self._node(node, operands))
        return arrays

    def _node(self, node: Node, operands: list[Lanes]) -> Lanes:
        algebra = self.algebra
        if node.op == "input":
            features = [algebra.record("input", detail=r) for r in range(node.shape[1])]
            return Lanes(np.array([features], object), 0 if self.tokens > 1 else None)
        if node.value is not None:
            forms = [constant(exact(value)) for value in node.value.flat]
            return Lanes(np.array(forms, object).reshape(node.shape))
        if node.op in ELEMENTWISE:
            return combine(algebra, self.pairs[node.op], *operands)
        if node.op in UNARY:
            return operands[0].map(partial(algebra.apply, node.op))
        if node.op in STRUCTURE:
            return self._rearrange(node, operands)
        [a] = operands
        if node.op in ("softmax", "logsumexp"):
            weights = a.map(partial(algebra.curve, EXP))
            norm = self._reduce("sum", weights, node.axis)
            if node.op == "softmax":
                return combine(algebra, algebra.divide, weights, norm)
            return norm.map(partial(algebra.apply, "log"))
        if node.op in ("cumsum", "sort"):
            whole = a.gathered(algebra) if a.axis == node.axis else a
            function = lines.sort_line if node.op == "sort" else _running_sums
            result = Lanes(along(whole.forms, node.axis, partial(function, algebra)), whole.axis)
            return result.spread(algebra, a.axis)
        return self._reduce(node.op, a, node.axis)

    def _reduce(self, op: str, a: Lanes, axis: int) -> Lanes:
        if a.axis == axis:
            if op in self.across:
                return Lanes(a.map(self.across[op]).forms)
            a = a.gathered(self.algebra)
        forms = along(a.forms, axis, lambda line: [lines.reduce_line(self.algebra, op, line)])
        return Lanes(forms, a.axis)

    def _rearrange(self, node: Node, operands: list[Lanes]) -> Lanes:
        algebra, a = self.algebra, operands[0]
        if node.op == "transpose":
            axis = None if a.axis is None else node.indices.index(a.axis)
            return Lanes(a.forms.transpose(node.indices), axis)
        if node.op == "broadcast":
            a = a.with_rank(len(node.shape))
            return Lanes(np.broadcast_to(a.forms, _without(node.shape, a.axis)), a.axis)
        if node.op == "reshape":
            if (axis := self._reshaped_axis(a, node.shape)) is None:
                a = a.gathered(algebra)
            return Lanes(a.forms.reshape(_without(node.shape, axis)), axis)
        if node.op == "take":
            if a.axis != node.axis:
                return Lanes(a.forms.take(node.indices, node.axis), a.axis)
            if node.indices == tuple(range(self.tokens)):
                return a
            taken = a.gathered(algebra, node.indices)
            return taken.spread(algebra, a.axis if len(node.indices) == self.tokens else None)
        parts = align(
            algebra, [p.gathered(algebra) if p.axis == node.axis else p for p in operands]
        )
        return Lanes(np.concatenate([part.forms for part in parts], node.axis), parts[0].axis)

    def _reshaped_axis(self, a: Lanes, shape: tuple[int, ...]) -> int | None:
        """The axis of ``shape`` that runs over the tokens as ``a.axis`` does, if there is one."""
        if a.axis is not None:
            before = math.prod(a.forms.shape[: a.axis])
            for axis, length in enumerate(shape):
                if length == self.tokens and math.prod(shape[:axis]) == before:
                    return axis
        return None


def _running_sums(algebra: Algebra, line: list[Form]) -> list[Form]:
    return lines.running_sums(algebra, line, LONGEST_SUM)


def _without(shape: tuple[int, ...], axis: int | None) -> tuple[int, ...]:
    return tuple(1 if index == axis else length for index, length in enumerate(shape))

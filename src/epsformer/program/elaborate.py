"""From a graph to a program, operation by operation. Nothing here depends on ranges or sizes."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.constraints import comparisons
from epsformer.formula.evaluate import curve_of
from epsformer.formula.graph import STRUCTURE, Graph, Name, Node
from epsformer.numeric.functions import UNARY
from epsformer.numeric.rational import ONE, Q
from epsformer.program import lines
from epsformer.program.algebra import constant
from epsformer.program.curve import EXP, Tabulated
from epsformer.program.form import Form
from epsformer.program.lanes import Lanes, align, along, combine, objects
from epsformer.program.matrix import Matrix
from epsformer.program.pairs import Pairs
from epsformer.program.steps import Program

MAX_ENTRIES = 500_000  # that one token holds, in all the graph's arrays together
MAX_NAMES = 4_096  # entries of named arrays, beyond which only those that must be kept get names


def elaborate(graph: Graph, condition: Graph | None = None, *, means: bool = False) -> Program:
    """The program that computes ``graph``, with the comparisons of ``condition`` as facts.

    With ``means``, a sum over the other token is n times a mean, as one over the tokens always is.
    """
    algebra = Pairs(graph.tokens, graph)
    if condition is not None:
        arrays = _Elaboration(algebra, means).run(condition)
        for smaller, larger in comparisons(condition):
            for gap in combine(algebra, Form.__sub__, arrays[larger], arrays[smaller]).forms.flat:
                algebra.assume(gap)
        algebra.guarded.clear()
    result = _Elaboration(algebra, means).run(graph)[-1]
    return algebra.finish(list(result.placed(algebra, (0,)).forms[0]))


def require_room(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise EpsformerError(
            "the function is too large for a circuit: its arrays hold more than "
            f"{MAX_ENTRIES:,} entries a token"
        )


class _Elaboration:
    def __init__(self, algebra: Pairs, means: bool) -> None:
        self.means = means
        self.algebra, self.tokens, self.entries = algebra, algebra.tokens, 0
        self.pointwise: dict[str, Callable[..., Form]] = {
            "add": Form.__add__,
            "sub": Form.__sub__,
            "mul": algebra.multiply,
            "div": algebra.divide,
            "pow": algebra.power,
            "minimum": algebra.minimum,
            "maximum": algebra.maximum,
            "less": lambda a, b: algebra.positive(b - a),
            "less_equal": lambda a, b: constant(ONE) - algebra.positive(a - b),
            "where": algebra.where,
            **{name: partial(algebra.apply, name) for name in UNARY},
        }

    def run(self, graph: Graph) -> list[Lanes]:
        """The value of each node."""
        arrays: list[Lanes] = []
        own, names = graph is self.algebra.graph, dict[int, list[Name]]()
        for name in graph.names * own:
            names.setdefault(name.node, []).append(name)
        for index, node in enumerate(graph.nodes):
            self.algebra.source = index * own
            arrays.append(self._node(node, [arrays[arg] for arg in node.args]))
            for name in names.get(index, []):
                arrays[-1] = self._named(arrays[-1], name)
        return arrays

    def _spend(self, shape: Sequence[int]) -> None:
        self.entries += math.prod(shape)
        require_room(self.entries)

    def _named(self, a: Lanes, name: Name) -> Lanes:
        if not name.kept and (a.is_constant or len(self.algebra.names) + a.forms.size > MAX_NAMES):
            return a
        a = a.placed(self.algebra, a.axes[:1] if name.kept else a.axes)  # no row holds a pair
        forms = list(a.forms.flat)
        texts = [name.text + f"[{k}]" * (len(forms) > 1) for k in range(len(forms))]
        if name.kept:
            forms = [
                self.algebra.record("sum", v, detail=t) for v, t in zip(forms, texts, strict=True)
            ]
        self.algebra.names += zip(texts, forms, strict=True)
        return Lanes(objects(forms).reshape(a.forms.shape), a.axes) if name.kept else a

    def _combine(self, function: Callable[..., Form], *arrays: Lanes) -> Lanes:
        aligned = align(self.algebra, arrays)
        self._spend(np.broadcast_shapes(*(a.forms.shape for a in aligned)))
        return combine(self.algebra, function, *aligned)

    def _node(self, node: Node, operands: list[Lanes]) -> Lanes:
        algebra = self.algebra
        if node.op == "input":
            features = [algebra.record("input", detail=r) for r in range(node.shape[1])]
            return Lanes(objects(features)[None], (0,) if self.tokens > 1 else ())
        if node.value is not None:
            return Lanes(node.value)
        if node.op in self.pointwise:
            return self._combine(self.pointwise[node.op], *operands)
        if node.op == "chebyshev":
            series = Tabulated(series=curve_of(operands[1].forms))
            return self._combine(partial(algebra.curve, series), operands[0])
        if node.op == "concat":
            whole = [p.gathered(algebra, node.axis) if node.axis in p.axes else p for p in operands]
            return self._join(whole, node)
        if node.op == "matmul":
            rank = len(node.shape)
            products = self._combine(algebra.multiply, *map(_widened, operands, (rank, rank - 2)))
            summed = self._reduce("sum", products, rank - 1)
            axes = tuple(axis - (axis == rank) for axis in summed.axes)
            return Lanes(summed.forms.squeeze(rank - 1), axes)
        a = operands[0].placed(algebra, ()) if operands[0].is_constant else operands[0]
        if node.op in STRUCTURE:
            return self._rearrange(node, a)
        if node.op in ("softmax", "logsumexp"):
            weights = self._combine(partial(algebra.curve, EXP), a)
            norm = self._reduce("sum", weights, node.axis)
            if node.op == "softmax":
                return self._combine(algebra.divide, weights, norm)
            return norm.map(partial(algebra.apply, "log"))
        if node.op in ("cumsum", "sort"):
            return self._along(node.op, a, node.axis)
        return self._reduce(node.op, a, node.axis)

    def _along(self, op: str, a: Lanes, axis: int) -> Lanes:
        algebra = self.algebra
        self._spend(a.forms.shape)
        if a.axes == (axis,):
            algebra.require_positions(self.tokens)
            if op == "sort":
                return a.map(partial(algebra.record, "sort"))
            return a.map(partial(algebra.mix, Matrix.lower(self.tokens)))
        a = a.gathered(algebra, axis) if axis in a.axes else a
        function = lines.sort_line if op == "sort" else lines.running_sums
        return Lanes(along(a.forms, axis, partial(function, algebra)), a.axes)

    def _reduce(self, op: str, a: Lanes, axis: int) -> Lanes:
        algebra, count = self.algebra, Q(self.tokens)
        if axis in a.axes and (op != "prod" or len(a.axes) == 1):
            paired = len(a.axes) == 2
            top = algebra.peak if paired else algebra.top
            mean = partial(algebra.sum_over_others, mean=True) if paired else algebra.mean
            whole = paired and not self.means
            add = algebra.sum_over_others if whole else lambda v: mean(v).scaled(count)
            across: dict[str, Callable[[Form], Form]] = {
                "sum": add,
                "mean": lambda v: add(v).scaled(1 / count),
                "max": top,
                "min": lambda v: -top(-v),
                "prod": partial(algebra.record, "prod"),
            }
            a = a.ending_with(algebra, axis)
            return Lanes(a.map(across[op]).forms, a.axes[:-1])
        a = a.gathered(algebra, axis) if axis in a.axes else a
        return Lanes(along(a.forms, axis, lambda v: [lines.reduce_line(algebra, op, v)]), a.axes)

    def _join(self, parts: list[Lanes], node: Node) -> Lanes:
        """No token axis is the one to join along, though a constant may have its length."""
        axes = min((p.axes for p in parts if p.axes), key=len, default=())
        if any(set(p.axes) != set(axes) and not p.is_constant for p in parts):
            axes = axes[:1]
        self._spend(_without(node.shape, axes))
        forms = [part.placed(self.algebra, axes).forms for part in parts]
        return Lanes(np.concatenate(forms, node.axis), axes)

    def _rearrange(self, node: Node, a: Lanes) -> Lanes:
        algebra = self.algebra
        if node.op == "transpose":
            return Lanes(a.forms.transpose(node.indices), tuple(map(node.indices.index, a.axes)))
        if node.op == "broadcast":
            a = a.with_rank(len(node.shape))
            return Lanes(np.broadcast_to(a.forms, _without(node.shape, a.axes)), a.axes)
        if node.op == "reshape":
            moved = {axis: self._reshaped_axis(a, axis, node.shape) for axis in a.axes}
            for axis in moved:
                a = a.gathered(algebra, axis) if moved[axis] < 0 else a
            axes = tuple(moved[axis] for axis in a.axes)
            return Lanes(a.forms.reshape(_without(node.shape, axes)), axes)
        if node.axis not in a.axes:
            self._spend(_without(node.shape, a.axes))
            return Lanes(a.forms.take(node.indices, node.axis), a.axes)
        taken = a.gathered(algebra, node.axis, node.indices)
        self._spend(taken.forms.shape)
        whole = len(node.indices) == self.tokens and len(a.axes) == 1
        return taken.placed(algebra, a.axes) if whole else taken

    def _reshaped_axis(self, a: Lanes, axis: int, shape: tuple[int, ...]) -> int:
        """The axis of ``shape`` that runs over the tokens as ``axis`` does, or -1."""
        before = math.prod(self.tokens if i in a.axes else a.forms.shape[i] for i in range(axis))
        same = (
            i for i, n in enumerate(shape) if n == self.tokens and math.prod(shape[:i]) == before
        )
        return next(same, -1)


def _widened(a: Lanes, axis: int) -> Lanes:
    """With a new axis of length 1."""
    return Lanes(np.expand_dims(a.forms, axis), tuple(i + (i >= axis) for i in a.axes))


def _without(shape: tuple[int, ...], axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(1 if index in axes else length for index, length in enumerate(shape))

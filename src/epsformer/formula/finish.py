"""From an expression to its graph, with the result in the shape (tokens, outputs)."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from epsformer.errors import EpsformerError, TraceError
from epsformer.formula.expression import Expr, make
from epsformer.formula.graph import Graph, Node
from epsformer.formula.names import Named, placed
from epsformer.formula.shapes import require_small

Origins = list[frozenset[int]]  # for each axis of a node, the axes of x that it came from


def to_graph(x: Expr, result: Expr, names: Sequence[Named] = ()) -> Graph:
    """The nodes that ``result`` needs, equal ones merged, each after its operands."""
    nodes = [x.node]
    position = {id(x.node): 0}
    known: dict[Hashable, int] = {}
    stack = [result.finite()]
    while stack:
        top = stack[-1]
        if id(top.node) in position:
            stack.pop()
            continue
        waiting = [a for a in top.operands if id(a.node) not in position]
        if waiting:
            stack += reversed(waiting)
            continue
        if top.node.op == "input":
            raise TraceError("the function cannot be traced: it keeps x from an earlier call")
        node = replace(top.node, args=tuple(position[id(a.node)] for a in top.operands))
        entries = None if node.value is None else node.value.tobytes()
        key = (node.op, node.args, node.shape, node.axis, node.indices, entries)
        if key not in known:
            known[key] = len(nodes)
            nodes.append(node)
        position[id(top.node)] = known[key]
    require_small(nodes)
    return Graph(tuple(nodes), placed(names, position))


def function_graph(x: Expr, result: Expr, names: Sequence[Named] = ()) -> Graph:
    """The graph of a result that is per token, or pooled and given to every token."""
    tokens = x.shape[0]
    if result.size == 1:
        result = make("reshape", [result], shape=(1, 1))
    elif result.ndim == 1:
        per_token = _per_token(to_graph(x, result))
        result = make("reshape", [result], shape=(tokens, 1) if per_token else (1, result.size))
    if result.ndim != 2 or result.shape[0] not in (1, tokens):
        raise EpsformerError(
            f"the result has shape {result.shape}; expected ({tokens}, k) with a row for each "
            "token, or a scalar or (1, k) to give to every token"
        )
    return to_graph(x, make("broadcast", [result], shape=(tokens, result.shape[1])), names)


def _per_token(graph: Graph) -> bool:
    """Whether the one axis of the result runs over tokens, and not over outputs."""
    origins: list[Origins] = [[frozenset({0}), frozenset({1})]]
    for node in graph.nodes[1:]:
        found = _origins(node, [(graph.nodes[a].shape, origins[a]) for a in node.args])
        origins.append(
            [o if n > 1 else frozenset() for o, n in zip(found, node.shape, strict=True)]
        )
    (origin,), (length,) = origins[-1], graph.nodes[-1].shape
    if origin == {0} and length == graph.tokens:
        return True
    if graph.tokens == 1 or origin == {1} or (not origin and length != graph.tokens):
        return False
    raise EpsformerError(
        f"the result has shape ({length},), which is ambiguous with {graph.tokens} tokens: index "
        "it with [:, None] for one value per token, or with [None, :] to give all its values to "
        "every token"
    )


def _origins(node: Node, operands: list[tuple[tuple[int, ...], Origins]]) -> Origins:
    found: Origins = [frozenset()] * len(node.shape)
    if node.op == "transpose":
        return [operands[0][1][i] for i in node.indices]
    if node.op == "chebyshev":
        return operands[0][1]
    if node.op == "matmul":
        (_, a), (_, b) = operands
        return [*map(frozenset.union, a[:-2], b[:-2]), a[-2], b[-1]]
    if node.op == "reshape":
        kept = [(n, o) for n, o in zip(*operands[0], strict=True) if n > 1]
        if [n for n, _ in kept] != [n for n in node.shape if n > 1]:
            return found
        return [kept.pop(0)[1] if n > 1 else frozenset() for n in node.shape]
    for shape, origins in operands:
        for axis in range(-len(shape), 0):
            if shape[axis] > 1:
                found[axis] |= origins[axis]
    return found

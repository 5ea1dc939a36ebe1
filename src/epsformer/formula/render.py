"""Graphs as text for people. The text is for display, and need not parse."""

import numpy as np

from epsformer.formula.graph import ALONG, REDUCTIONS, Graph, Node

SHORT = 80  # characters of a sub-expression
LONG = 2_000  # characters of a whole formula
_ATOM, _SIGN = 9, 4
_INFIX = {
    **{"less": (" < ", 1), "less_equal": (" <= ", 1), "add": (" + ", 2), "sub": (" - ", 2)},
    **{"mul": ("*", 3), "div": ("/", 3), "matmul": (" @ ", 3), "pow": ("**", 5)},
}
_MAX_DEPTH = 60

Text = tuple[str, int]  # with the precedence of its outermost operator


def describe(graph: Graph, node_index: int) -> str:
    """A node as a short sub-expression, with "..." for what lies too deep.

    >>> from epsformer.formula.parsing.parse import parse
    >>> describe(parse("1 / (x - mean(x))**2", 3, 1), -1)
    '1/(x - mean(x))**2'
    """
    index, best = node_index % len(graph.nodes), "..."
    for depth in range(1, _MAX_DEPTH):
        text = _text(graph, index, depth, {})[0]
        if len(text) > SHORT:
            return best if depth > 1 else text[: SHORT - 3] + "..."
        best = text
        if "..." not in text:
            break
    return best


def formula(graph: Graph) -> str:
    """The whole function. Long sub-expressions that are used twice get names."""
    uses = np.bincount([a for node in graph.nodes for a in node.args], minlength=len(graph.nodes))
    texts: list[Text] = []
    lines: list[str] = []
    for index, node in enumerate(graph.nodes):
        text = _spell(graph, node, [texts[a] for a in node.args[:LONG]])
        if uses[index] > 1 and len(text[0]) > 10:
            lines.append(f"t{len(lines) + 1} = {text[0]}")
            text = (f"t{len(lines)}", _ATOM)
        texts.append((text[0][: LONG + 1], text[1]))
    whole = "; ".join([*lines, texts[-1][0]])
    return whole if len(whole) <= LONG else whole[: LONG - 3] + "..."


def number(value: float) -> str:
    """The shortest text that gives this float."""
    if value in (np.pi, np.e):
        return "pi" if value == np.pi else "e"
    return repr(float(value)).removesuffix(".0")


def array(value: np.ndarray, most: int = 6) -> str:
    """Nested lists, or just the shape if there are more than ``most`` entries."""
    if value.size > most:
        return f"<{'×'.join(map(str, value.shape))} array>"
    return f"[{', '.join(array(v, most) for v in value)}]" if value.ndim else number(float(value))


def place(x: np.ndarray, relevant: np.ndarray | None = None) -> str:
    """An input (n, d): all of it if it is small, else its first few ``relevant`` entries."""
    if x.size <= 12:
        return f"x = {array(x.reshape(()) if x.size == 1 else x, 12)}"
    entries = np.argwhere(np.ones(x.shape, bool) if relevant is None else relevant)
    shown = [f"x[{i}, {j}] = {number(x[i, j])}" for i, j in entries[:6]]
    return ", ".join(shown + ["..."] * (len(entries) > 6))


def _text(graph: Graph, index: int, depth: int, seen: dict[tuple[int, int], Text]) -> Text:
    node = graph.nodes[index]
    if (index, depth) not in seen:
        if node.args and depth <= 0:
            return "...", _ATOM
        inner = graph.nodes[node.args[0]].op if node.args else ""
        step = node.op not in ("reshape", "broadcast") or inner == node.op or inner == "reshape"
        shown = [_text(graph, a, depth - step, seen) for a in node.args[:SHORT]]
        text, precedence = _spell(graph, node, shown)
        seen[index, depth] = text[: 2 * SHORT], precedence
    return seen[index, depth]


def _spell(graph: Graph, node: Node, operands: list[Text]) -> Text:
    op = node.op
    if op == "input":
        return "x", _ATOM
    if node.value is not None:
        same = (node.value == node.value.flat[0]).all()
        text = number(node.value.flat[0]) if same else array(node.value)
        return text, _SIGN if text.startswith("-") else _ATOM
    first, source = operands[0], graph.nodes[node.args[0]]
    if op in _INFIX:
        symbol, rank = _INFIX[op]
        left = _wrap(first, rank + (op in ("pow", "less", "less_equal")))
        return left + symbol + _wrap(operands[1], _SIGN if op == "pow" else rank + 1), rank
    if op == "neg":
        return "-" + _wrap(first, _SIGN + 1), _SIGN
    if op == "chebyshev":
        return f"curve({first[0]})", _ATOM
    if op == "broadcast":
        return first
    if op == "reshape":
        last = graph.nodes[-1]
        result = graph.nodes[last.args[0]] if last.op == "broadcast" else last
        if node is result and len(source.shape) == 1 and source.shape[0] in node.shape:
            return first  # a 1-D result, made a row or a column
        return _reshaped(first, source, node)
    if op == "transpose" and node.indices == (1, 0):
        return _wrap(first, _ATOM) + ".T", _ATOM
    if op == "take" and source.op == op and source.axis < node.axis and first[0].endswith("]"):
        gap = ":, " * (node.axis - source.axis - 1)
        return f"{first[0][:-1]}, {gap}{_indices(node.indices)}]", _ATOM
    if op == "take":
        return f"{_wrap(first, _ATOM)}[{':, ' * node.axis}{_indices(node.indices)}]", _ATOM
    parts = ", ".join(text for text, _ in operands)
    if op == "concat":
        return f"concatenate([{parts}], axis={node.axis})", _ATOM
    if op == "transpose":
        parts += f", {node.indices}"
    elif op in ALONG or (op in REDUCTIONS and max(node.shape) > 1):
        parts += f", axis={node.axis}"
    elif op in REDUCTIONS and source.op == op and ", axis=" in parts:
        return parts.rpartition(", axis=")[0] + ")", _ATOM  # over all axes
    return f"{op}({parts})", _ATOM


def _reshaped(text: Text, source: Node, node: Node) -> Text:
    """Axes of length 1 that are dropped are not shown."""
    old, new = source.shape, node.shape
    if [n for n in old if n > 1] != [n for n in new if n > 1]:
        return f"{_wrap(text, _ATOM)}.reshape({', '.join(map(str, new))})", _ATOM
    if len(new) <= len(old) or max(new) == 1:
        return text
    rest, key = list(old), []
    for length in new:
        while rest and rest[0] == 1 < length:
            rest.pop(0)
        kept = bool(rest) and rest[0] == length
        key.append(":" if kept else "None")
        del rest[:kept]
    return f"{_wrap(text, _ATOM)}[{', '.join(key).rstrip(':, ')}]", _ATOM


def _indices(indices: tuple[int, ...]) -> str:
    if len(indices) == 1:
        return str(indices[0])
    if indices == tuple(range(indices[0], indices[-1] + 1)):
        return f"{indices[0]}:{indices[-1] + 1}"
    return f"[{', '.join(map(str, indices[:6]))}{', ...' * (len(indices) > 6)}]"


def _wrap(text: Text, precedence: int) -> str:
    return text[0] if text[1] >= precedence else f"({text[0]})"

"""An expression in one variable, as a person would write it."""

from epsformer.numeric.rational import Q, nearest
from epsformer.program.curves.dag import Dag, Line

LONGEST = 240  # characters of one value, which a shared one could otherwise double at each use


def spell(dag: Dag, value: int, argument: str) -> str:
    """The text of ``value``, with ``argument`` for the variable."""
    texts = [argument if argument.isidentifier() else f"({argument})"]

    def written(line: Line, *, tight: bool = False) -> str:
        terms = [(c, texts[v]) for v, c in line.terms]
        if line.constant != 0 or not terms:
            terms.append((line.constant, ""))
        text = "".join(_term(c, name) for c, name in terms).removeprefix(" + ")
        text = "-" + text[3:] if text.startswith(" - ") else text
        return f"({text})" if tight and (len(terms) > 1 or text.startswith("-")) else text

    for node in dag.nodes[:value]:
        args = [written(line) for line in node.args]
        if node.op == "curve":
            text = node.detail.text(args[0])
        elif node.op == "product":
            text = "*".join(written(line, tight=True) for line in node.args)
        elif node.op == "square":
            text = f"{args[0]}**2" if args[0].isidentifier() else f"({args[0]})**2"
        elif node.op == "sum":
            text = args[0] if len(texts) == value else f"({args[0]})"
        else:
            text = f"({args[0]} > 0)" if node.op == "positive" else f"{node.op}({', '.join(args)})"
        texts.append(text if len(text) <= LONGEST else text[: LONGEST - 3] + "...")
    return texts[-1]


def _term(coefficient: Q, name: str) -> str:
    huge = abs(coefficient) >= 2**1023
    number = "inf" if huge else f"{nearest(abs(coefficient)):.6g}"
    size = number if not name else name if abs(coefficient) == 1 else f"{number}*{name}"
    return f" {'-' if coefficient < 0 else '+'} {size}"

"""What an exported file says about its model, as lines of plain text."""

import numpy as np

from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData
from epsformer.problem.text import function_text


def facts(data: ModelData) -> list[str]:
    """The function, its domain, the model's size and the certificate. No line holds a break."""
    problem, certificate, weights = data.problem, data.certificate, data.weights
    lines = [
        f"function: {function_text(problem)}",
        f"shape: {problem.tokens} tokens, {problem.features} features in, {problem.outputs} out",
    ]
    if problem.table is None:
        lines.append(f"domain: from {_corner(problem.lo)} to {_corner(problem.hi)}")
    if problem.where is not None:
        lines.append(f"where: {problem.where}")
    lines += [
        f"model: method {problem.method}, {weights.depth} blocks, width {weights.width}",
        f"certificate: {certificate}",
        f"region: {certificate.region}",
        *(f"error from {name}: {format_bound(share)}" for name, share in certificate.terms.items()),
        *(f"note: {note}" for note in certificate.notes),
    ]
    return [one_line(line) for line in lines]


def one_line(text: str) -> str:
    r"""``text`` with line breaks and other control characters spelled as escapes.

    >>> print(one_line("c = x\nc * c"))
    c = x\nc * c
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def fenced(lines: list[str]) -> str:
    """A Markdown code block that none of ``lines`` can close: each starts with its label."""
    return "\n".join(["```text", *lines, "```"])


def _corner(corner: np.ndarray) -> object:
    """An (n, d) corner of the box, as briefly as broadcasting allows."""
    if (corner == corner.flat[0]).all():
        return corner.flat[0].item()
    return corner[0].tolist() if (corner == corner[0]).all() else corner.tolist()

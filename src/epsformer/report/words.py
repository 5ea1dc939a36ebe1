"""The problem and the certificate in plain words. Every bound is rounded up."""

from dataclasses import dataclass
from typing import Any

from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.problem.text import box_text
from epsformer.report.grid import mesh_of
from epsformer.text import clip, counted

MAX_TERMS = 8
MAX_NOTES = 12

_MEANINGS = {
    "oscillation": "f varies across a cell, where the model gives one value",
    "duplicate columns": "the model gives 0 where two tokens share a cell",
    "cells on K's edge": "cells that lie only partly in the domain",
    "strips": "thin ramps between the cells",
    "softmax": "in place of a hard maximum",
    "curves": "smooth functions, built from ReLUs",
    "products": "squares and products, built from ReLUs",
    "rounding": "finite precision",
    "stored values": "the outputs, as rounded for the lookup",
}
_EXACT = "That is proved step by step from the weights, not tried on samples."
_GROUNDS = {
    "proved": "The figure is proved, not measured on samples.",
    "assumed": "The figure holds only if the stated Lipschitz constant does, which was not proved.",
    "sampled": "The figure comes from random samples, so the true error may be larger.",
}


@dataclass(frozen=True)
class Term:
    name: str
    meaning: str
    value: str
    percent: float


def facts(data: ModelData) -> list[tuple[str, str]]:
    """Labels and values for the page's head."""
    problem, weights = data.problem, data.weights
    program, lengths = problem.token_program, _lengths(problem.lengths)
    given = f"{lengths} × {counted(problem.features, 'feature')}"
    made = f"{counted(problem.outputs, 'value')} a token"
    if program is not None:
        given = f"{lengths}, from a vocabulary of {len(program.vocab):,}"
        made = "a number" if program.numerical else f"one of {counted(problem.outputs, 'value')}"
    found = [
        ("method", problem.method),
        ("input", given),
        ("output", made),
        ("depth", counted(weights.depth, "block")),
        ("width", counted(weights.width, "row")),
        ("heads", f"{weights.heads:,} of size {weights.head_size:,}"),
        ("units", f"{weights.units:,}"),
        ("mask", "causal" if weights.causal else "none"),
        ("positions", "encoded" if weights.pos.any() else "none"),
    ]
    if (mesh := mesh_of(data)) is not None:
        found.append(("mesh", f"{counted(mesh.size, 'cell')} a side"))
    if problem.table is None and program is None:
        found.append(("domain", clip(box_text(problem), 200)))
    if problem.where is not None:
        found.append(("where", clip(problem.where, 300)))
    return found


def _lengths(lengths: range) -> str:
    if len(lengths) == 1:
        return counted(lengths[0], "token")
    steps = f" in steps of {lengths.step:,}" if lengths.step > 1 else ""
    return f"{lengths[0]:,} to {lengths[-1]:,} tokens{steps}"


def blocks(data: ModelData) -> str:
    """What every block is made of."""
    weights = data.weights
    heads = counted(weights.heads, "causal attention head" if weights.causal else "attention head")
    units = counted(weights.units, "ReLU unit")
    return f"Every block has {heads} of size {weights.head_size:,} and {units}."


def is_exact(data: ModelData) -> bool:
    """Whether the outputs are values from a finite set, and so either right or wrong."""
    program = data.problem.token_program
    return program is not None and not program.numerical


def certificate(data: ModelData) -> dict[str, Any]:
    """The parts of the page's first section."""
    found = data.certificate
    return {
        "basis": found.basis,
        "norm": found.norm,
        "figure": format_bound(found.bound),
        "exact": is_exact(data),
        "promise": _promise(found, is_exact(data)),
        "notes": _notes(found),
        "budget": _budget(found),
    }


def _promise(certificate: Certificate, is_exact: bool) -> list[str]:
    """What the figure means, where it holds and what it rests on, a paragraph each."""
    figure, is_estimate = format_bound(certificate.bound), certificate.basis == "sampled"
    limit = f"is estimated at {figure}" if is_estimate else f"is at most {figure}"
    if is_exact:
        meaning = "Every output of the model is the program's."
    elif certificate.norm == "sup":
        meaning = f"The distance between any output of the model and the true value {limit}."
    else:
        p = f"{certificate.norm:g}"
        meaning = (
            f"Raise each output's error to the power {p}, add them up, integrate over the inputs "
            f"and take the root: the result {limit}. Single inputs can be further off."
        )
    paragraphs = [meaning, f"Region: {clip(certificate.region, 400).rstrip('.')}."]
    paragraphs[-1] += " " + (_EXACT if is_exact else _GROUNDS[certificate.basis])
    if not is_estimate:
        kind = certificate.arithmetic
        if certificate.needs_multiprecision:
            kind = f"{certificate.bits}-bit floating point"
        paragraphs[-1] += f" It holds in exact arithmetic and in {kind}."
    if certificate.interior_error is not None and certificate.excluded_measure is not None:
        paragraphs.append(
            f"Away from an excluded set of measure {format_bound(certificate.excluded_measure)}, "
            + ("the largest error seen is " if is_estimate else "no output is off by more than ")
            + f"{format_bound(certificate.interior_error)}."
        )
    if certificate.margin is not None:
        margin = format_bound(certificate.margin)
        paragraphs[-1] += f" More than {margin} outside the domain's box, the output is exactly 0."
    return paragraphs


def _notes(certificate: Certificate) -> list[str]:
    kept = [clip(note, 600) for note in certificate.notes[:MAX_NOTES]]
    rest = len(certificate.notes) - len(kept)
    return [*kept, f"The model's file has {counted(rest, 'more note')}."] if rest else kept


def _budget(certificate: Certificate) -> list[Term]:
    """The terms, largest first, with the smallest of many gathered into one."""
    terms = sorted(certificate.terms.items(), key=lambda term: -term[1])
    if len(terms) > MAX_TERMS:
        rest = terms[MAX_TERMS - 1 :]
        terms[MAX_TERMS - 1 :] = [(f"{len(rest):,} smaller terms", sum(v for _, v in rest))]
    whole = sum(value for _, value in terms) or 1.0
    return [
        Term(clip(name, 120), _MEANINGS.get(name, ""), format_bound(value), 100 * (value / whole))
        for name, value in terms
    ]

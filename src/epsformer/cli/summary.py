"""Models, plans and certificates as fields for people and as JSON for programs."""

import os
from dataclasses import asdict
from decimal import Decimal
from typing import Any

import numpy as np

from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.model.plan import Plan
from epsformer.problem import Problem
from epsformer.problem.text import architecture_text, box_text, function_text, lengths_text
from epsformer.text import clip

Fields = list[tuple[str, str]]

_BRIEF = 400  # characters of a formula or a domain


def problem_fields(problem: Problem, brief: bool = True) -> Fields:
    """The function and its domain, a field for each line of their text. If brief, it may be cut."""
    texts = {"function": function_text(problem)}
    if problem.token_program is not None:
        texts["vocabulary"] = " ".join(map(repr, problem.token_program.vocab))
    elif problem.table is None:
        texts |= {"domain": box_text(problem), "where": problem.where or ""}
    else:
        sides = {"inputs": problem.table.input_names, "outputs": problem.table.output_names}
        texts |= {side: ", ".join(names or ()) for side, names in sides.items()}
    return [
        ("" if index else name, line)
        for name, text in texts.items()
        for index, line in enumerate((clip(text, _BRIEF) if brief else text).strip().splitlines())
    ]


def network_fields(data: ModelData) -> Fields:
    """The model's shape, method and size."""
    problem, weights = data.problem, data.weights
    n, d, k = lengths_text(problem.lengths), problem.features, problem.outputs
    mesh = f", mesh {problem.mesh}" if problem.mesh else ""
    positions = "with" if weights.pos.any() else "no"
    precision = [("precision", f"{data.certificate.bits:,} bits")]
    shape = f"({n}, {d}) -> ({n}, {k}), as (tokens, features)"
    if (program := problem.token_program) is not None:
        shape = f"{n} tokens, each to " + (
            "a number" if program.numerical else f"one of {k:,} values"
        )
    return [
        ("shape", shape),
        ("method", f"{problem.method}{mesh}, {positions} positional encoding"),
        ("size", f"depth {weights.depth:,}, width {weights.width}"),
        ("architecture", architecture_text(weights.architecture) + ", causal" * weights.causal),
        *(precision if data.certificate.needs_multiprecision else []),
    ]


def model_fields(data: ModelData) -> Fields:
    """What the model computes, its size and its certificate, in brief."""
    certificate = ("certificate", str(data.certificate))
    return [*problem_fields(data.problem), *network_fields(data), certificate]


def certificate_fields(certificate: Certificate) -> Fields:
    """The bound's terms, its region, and what it assumes. Every figure is rounded up."""
    figure = certificate.format_error
    fields = [(f"  {name}", figure(share, name)) for name, share in certificate.terms.items()]
    fields.append(("region", certificate.region))
    if certificate.interior_error is not None:
        fields.append(("worst case", f"{figure(certificate.interior_error)} off the excluded set"))
    if certificate.excluded_measure is not None:
        fields.append(("excluded set", f"measure <= {format_bound(certificate.excluded_measure)}"))
    if certificate.margin is not None:
        fields.append(("margin", f"exactly 0 beyond {format_bound(certificate.margin)} of the box"))
    return fields + [("note", note) for note in certificate.notes]


def plan_fields(plan: Plan) -> Fields:
    """The predicted size."""
    verdict = "yes" if plan.fits else "no: compile would refuse it, and suggest a request that fits"
    return [
        ("method", plan.method + (f", mesh {plan.mesh:,}" if plan.mesh else "")),
        ("size", f"depth about {_count(plan.depth)}, width {plan.width}"),
        ("architecture", architecture_text(plan.architecture)),
        ("file", f"about {_count(plan.bytes)} bytes"),
        ("precision", f"{_count(plan.bits)} bits"),
        ("fits", verdict),
    ]


def saved_field(path: str) -> tuple[str, str]:
    """Where a file or a folder was written."""
    return "saved", path + (f" ({os.path.getsize(path):,} bytes)" if os.path.isfile(path) else "")


def as_json(data: ModelData) -> dict[str, Any]:
    """Every key is always present; one that does not apply is None."""
    problem, weights, certificate = data.problem, data.weights, data.certificate
    floats = [tensor for name, tensor in weights.tensors().items() if name != "attn.block"]
    return {
        "function": function_text(problem),
        "method": problem.method,
        "tokens": problem.tokens,
        "features": problem.features,
        "outputs": problem.outputs,
        "domain": {"lo": problem.lo.tolist(), "hi": problem.hi.tolist()},
        "where": problem.where,
        "eps": problem.eps,
        "mesh": problem.mesh,
        "lipschitz": problem.lipschitz,
        "positions": bool(weights.pos.any()),
        "dtype": problem.dtype,
        "depth": weights.depth,
        "width": weights.width,
        "attention_blocks": len(weights.attn_block),
        "parameters": sum(tensor.size for tensor in floats),
        "nonzero_parameters": sum(int(np.count_nonzero(tensor)) for tensor in floats),
        "certificate": {
            "bound": certificate.bound,
            "norm": certificate.norm,
            "basis": certificate.basis,
            "arithmetic": certificate.arithmetic,
            "bits": certificate.bits,
            "terms": dict(certificate.terms),
            "region": certificate.region,
            "interior_error": certificate.interior_error,
            "excluded_measure": certificate.excluded_measure,
            "margin": certificate.margin,
            "notes": list(certificate.notes),
        },
        "stages": [asdict(stage) for stage in data.stages],
        "lengths": list(problem.lengths),
        "architecture": asdict(weights.architecture),
        "causal": weights.causal,
        "vocab": problem.token_program and list(problem.token_program.vocab),
    }


def _count(number: int) -> str:
    return f"{number:,}" if number < 10**15 else f"{Decimal(number):.2e}"

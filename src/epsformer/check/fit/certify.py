"""A fit's certificate: one term that is proved, and one that is measured."""

import math
from dataclasses import replace

import numpy as np

from epsformer.check import circuit
from epsformer.check.claims import WHOLE, record, saved
from epsformer.check.fit import fresh
from epsformer.errors import CheckError
from epsformer.formula.evaluate import evaluate
from epsformer.formula.serialise import from_json
from epsformer.model.certificate import Certificate, format_bound
from epsformer.model.data import ModelData
from epsformer.numeric.functions import Array
from epsformer.numeric.rational import exact, up

PROVED, MEASURED = "weights against the fit (proved)", "fit against the function (measured)"
POINTS, VALUES = "fit.points", "fit.values"
_CLAIMS = record({"fit": record({"draw": WHOLE})})

UNCHECKED = (
    "The function is not in the file: its values at the fresh points are taken as they were saved."
)


def as_circuit(data: ModelData) -> ModelData:
    """The same weights as a `circuit` model whose function is the fit."""
    problem, graph = data.problem, from_json(_CLAIMS(data.claims)["fit"]["graph"])
    shape = (problem.tokens, problem.features, problem.outputs)
    if (*graph.nodes[0].shape, graph.outputs) != shape or graph.nodes[-1].shape != shape[::2]:
        raise CheckError(f"expected a fit whose tokens, features and outputs are {shape}")
    bound = saved(data.certificate.terms, PROVED)
    return replace(
        data,
        problem=replace(problem, method="circuit", graph=graph, formula=None),
        certificate=replace(data.certificate, bound=bound, basis="proved", terms={PROVED: bound}),
        claims={key: claim for key, claim in data.claims.items() if key != "fit"},
    )


def listing(data: ModelData) -> list[str]:
    """The program of the fit, for a person to read."""
    return circuit.listing(as_circuit(data))


def derive(data: ModelData) -> Certificate:
    """Prove the weights against the fit, and measure the fit on the fresh points again."""
    inner = as_circuit(data)
    points, values = _fresh(data)
    assert inner.problem.graph is not None
    measured = float(fresh.errors(inner.problem.graph, points, values).max())
    if not math.isfinite(measured):
        raise CheckError("the function or the fit is not finite at a fresh point")
    proved = circuit.derive(inner)
    for term, found in ((PROVED, proved.bound), (MEASURED, measured)):
        if not found <= (claimed := saved(data.certificate.terms, term)):
            raise CheckError(
                f"the term '{term}' is claimed as {claimed:.6g}, but is {format_bound(found, 6)}"
            )
    return certificate(proved, measured, len(points), unchecked=data.problem.graph is None)


def certificate(proved: Certificate, measured: float, count: int, unchecked: bool) -> Certificate:
    """From the circuit's certificate, and the fit's largest error on ``count`` fresh points."""
    implied = (
        f"The fit was measured on {count:,} fresh random points. With {1 - fresh.RISK:.0%} "
        "confidence, the error is larger than this figure on at most "
        f"{format_bound(100 * fresh.larger_share(count), 2)}% of the domain; there it has no bound."
    )
    return replace(
        proved,
        bound=up(exact(proved.bound) + exact(measured)),
        basis="sampled",
        terms={PROVED: proved.bound, MEASURED: measured},
        notes=(implied, *([UNCHECKED] if unchecked else []), *proved.notes),
    )


def _fresh(data: ModelData) -> tuple[Array, Array]:
    """The points, which must be a whole seeded draw, and the function's values there."""
    problem, draw = data.problem, _CLAIMS(data.claims)["fit"]["draw"]
    points, values = saved(data.extras, POINTS), saved(data.extras, VALUES)
    if not 0 <= draw < fresh.DRAWS:
        raise CheckError(f"expected a draw of fresh points from 0 to {fresh.DRAWS - 1}")
    if points.ndim != 3 or not fresh.FEWEST <= len(points) <= fresh.MOST:
        raise CheckError(f"expected {fresh.FEWEST} to {fresh.MOST:,} fresh points")
    if not np.array_equal(points, fresh.fresh_points(problem, draw, len(points))):
        raise CheckError(f"{POINTS} are not the random points that the seed gives")
    if values.shape != (shape := (len(points), problem.tokens, problem.outputs)):
        raise CheckError(f"expected {VALUES} to have the shape {shape}")
    return points, values if problem.graph is None else evaluate(problem.graph, points)

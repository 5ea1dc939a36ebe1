"""Small models with random weights, one for each kind of function, and ways to edit their files."""

import json

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from epsformer import Table
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData, RowLabel, Stage
from epsformer.model.weights import Weights, shapes
from epsformer.problem.request import make_problem

ROWS = np.arange(12.0).reshape(2, 3, 2)
BOX = {"tokens": 3, "features": 2, "domain": (-1, 1), "eps": 0.1}

REQUESTS = {
    "formula": ("x * mean(x)  # π", BOX),
    "float32": ("x * x", BOX | {"domain": (-0.7, 0.1), "dtype": "float32"}),
    "traced": (np.sin, BOX | {"domain": ([0, 10], [[1, 11], [2, 12], [3, 13]])}),
    "ball": ("x * x[0]", BOX | {"where": "sum(x*x) <= 1", "norm": 3, "seed": 7}),
    "equivariant grid": ("x", BOX | {"eps": None, "mesh": 4}),
    "assumed": (lambda x: x, BOX | {"lipschitz": 1}),
    "sampled": (lambda x: float(x[0, 0]), BOX | {"method": "compact"}),
    "table": (Table(ROWS, [5, 7], "rows.csv"), {"eps": 0.1}),
    "table of sets": (Table(ROWS, ROWS), {"eps": 0.1, "positions": False}),
}


def random_data(case="formula"):
    """Well formed, with a certificate that is not true."""
    f, arguments = REQUESTS[case]
    problem = make_problem(f, **arguments)
    random = np.random.default_rng(1)
    arrays = {
        field: (0.3 * random.standard_normal(shape)).astype(problem.dtype)
        for field, shape in shapes(problem.tokens, 3, 5, 2).items()
    }
    return ModelData(
        problem=problem,
        weights=Weights(**arrays | {"attn_block": np.array([0, 3])}),
        certificate=Certificate(
            bound=0.1,
            norm=problem.norm,
            basis=problem.basis,
            arithmetic=problem.dtype,
            terms={"rounding": 1 / 30, "approximation": 1 / 15},
            region="the domain",
            margin=0.25,
            notes=("exp is within 1 ulp",),
        ),
        stages=(Stage("first", 0, 2, "a"), Stage("empty", 2, 2, "b"), Stage("last", 2, 5, "c")),
        labels=(RowLabel(2, 4, "late"), RowLabel(2, 1, "early"), RowLabel(0, 5, "result")),
        claims={"z": [1, 2**80, 0.1, None, {"a": "b"}], "a": True},
        extras={"hint": np.arange(6).reshape(2, 3).T, "scalar": np.array(2.5)},
    )


def read(path):
    """(document, tensors), read by the safetensors library alone."""
    with safe_open(path, "np") as file:
        return json.loads(file.metadata()["epsformer"]), file.get_tensors()


def write(path, document, tensors):
    text = document if isinstance(document, str) else json.dumps(document)
    save_file(tensors, path, {"epsformer": text})

"""The method, and the options whose meaning depends on it."""

import math
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.problem.architecture import NARROW, Architecture
from epsformer.problem.limits import MAX_MESH
from epsformer.problem.problem import GRID_METHODS, Method, Norm
from epsformer.problem.values import choice, finite_number, shown, whole_number

METHODS = ("proof", "compact", "circuit", "fit")
DTYPES = ("float64", "float32")


def read_norm(norm: object) -> Norm:
    """Either "sup" or a float p >= 1. An infinite p is the supremum."""
    if isinstance(norm, str):
        if norm != "sup":
            raise EpsformerError(f"norm must be 'sup' or a number p >= 1, got {shown(norm)}")
        return "sup"
    if isinstance(norm, float | np.floating) and norm == math.inf:
        return "sup"
    p = finite_number("norm", norm)
    if p < 1:
        raise EpsformerError(f"norm must be 'sup' or a number p >= 1, got {shown(norm)}")
    return p


def read_lipschitz(lipschitz: object) -> float | None:
    """A constant that is not negative, if one is given."""
    if lipschitz is None:
        return None
    constant = finite_number("lipschitz", lipschitz)
    if constant < 0:
        raise EpsformerError(f"lipschitz must not be negative, got {shown(lipschitz)}")
    return constant


def choose_method(method: object, is_table: bool, wants_grid: bool) -> Method:
    """Resolve "auto". ``wants_grid``: a mesh, a Lipschitz constant or a numeric norm is given."""
    chosen = choice("method", method, ("auto", *METHODS))
    if chosen == "auto":
        return "compact" if is_table or wants_grid else "circuit"
    if is_table and chosen != "compact":
        raise EpsformerError(f"method {chosen!r} cannot compile a table: use method 'compact'")
    return chosen


def choose_norm(norm: Norm | None, method: Method, is_table: bool) -> Norm:
    """The norm asked for, if the method can bound it; by default the method's own."""
    if is_table or method not in GRID_METHODS:
        if norm is None or norm == "sup":
            return "sup"
        if is_table:
            raise EpsformerError(
                f"a table's error is its worst case over the rows, not L_{norm:g}: leave norm out"
            )
        raise EpsformerError(
            f"method {method!r} is for the worst-case error, not L_{norm:g}: leave norm out (the "
            "L_p error is then at most eps × (tokens × outputs × volume)^(1/p)), or use method "
            "'compact'"
        )
    if norm == "sup":
        raise EpsformerError(
            f"method {method!r} bounds an L_p error, never the worst case, which it misses "
            "between cells: give a norm p >= 1. Or leave out mesh and lipschitz, and use method "
            "'circuit' or, for a callable that cannot be traced, 'fit'"
        )
    return 2.0 if norm is None else norm


def read_tolerance(
    eps: object, mesh: object, method: Method, is_table: bool
) -> tuple[float | None, int | None]:
    """(eps, mesh), of which exactly one is given."""
    has_grid = method in GRID_METHODS and not is_table
    if eps is not None and mesh is not None:
        raise EpsformerError("give eps or mesh, not both: each one determines the other")
    if mesh is not None:
        if not has_grid:
            subject = "a table" if is_table else f"method {method!r}"
            raise EpsformerError(f"{subject} has no mesh: give eps, the tolerance")
        return None, whole_number("mesh", mesh, 1, MAX_MESH)
    if eps is None:
        raise EpsformerError(
            "give eps, the tolerance" + (", or mesh, the cells along an axis" if has_grid else "")
        )
    tolerance = finite_number("eps", eps)
    if tolerance <= 0:
        raise EpsformerError(f"eps must be greater than 0, got {shown(eps)}")
    return tolerance, None


def read_dtype(dtype: Any, method: Method) -> str:
    """The name of the weights' type. NumPy's own types are accepted too."""
    is_type = isinstance(dtype, np.dtype) or any(
        dtype is kind for kind in (float, np.float64, np.float32)
    )
    name = choice("dtype", np.dtype(dtype).name if is_type else dtype, DTYPES)
    if name != "float64" and method in GRID_METHODS:
        raise EpsformerError(
            f"method {method!r} needs more precision than {name}: leave dtype out. Methods "
            "'circuit' and 'fit' have it, for formulas and callables"
        )
    return name


def require_supported(
    method: Method, is_table: bool, architecture: Architecture, causal: bool, shorter: range
) -> None:
    """Refuse sizes, a mask or a range of lengths that ``method`` does not build."""
    subject = "a table" if is_table else f"method {method!r}"
    other = "" if is_table else ", or compile a formula or a traceable callable by method 'circuit'"
    if method in GRID_METHODS and architecture != NARROW:
        other += other and ", or any callable by method 'fit'"
        raise EpsformerError(
            f"{subject} gets only the narrow architecture: leave architecture out{other}"
        )
    if method != "circuit" and causal:
        raise EpsformerError(f"{subject} gets no causal mask: leave causal out{other}")
    if method != "circuit" and shorter:
        raise EpsformerError(f"{subject} takes no range of lengths: give one length{other}")

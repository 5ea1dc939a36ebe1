"""The approximation half of a grid method's certificate: a table of cell values against f.

A method shows what its network does: on the core of each cell it gives the table's value within
a tolerance, everywhere it stays in a clamp range, and, without positions, it gives exactly 0
beyond a margin. This package turns that into the error against f, whatever the basis.

``Mesh(lo, hi, size, strips=(below, above), margin=0)``
    ``size`` equal cells a side on a box that holds K's box. ``lo`` and ``hi`` are (n, d) arrays of
    floats or exact rationals. ``strips`` and ``margin`` are fractions of one cell's width: the core
    of cell i is [i + below, i + 1 - above], and the output is 0 outside [-margin, size + margin].
``Cells.of(problem, size, ties=True)``
    The rows of a table, as (rows, n) token codes Σ_r digit_r·size^r in `itertools` order: every
    tuple with positions, else sorted tuples, strictly increasing unless ``ties``. It has ``count``
    (closed form), ``take(rows)``, ``rank(codes)``, ``chunks()`` and ``log_multiplicity``.
``representatives(problem, mesh, digits) -> (points, found)``
    A point of K in each cell. ``mesh.digits(codes)`` gives the digits.
``tabulate(problem, mesh, ties=True, evaluate=None) -> (values, samples)``
    ``values`` (count, n, k) is f at the representatives, 0 where there is none, and equal on tied
    tokens. A black box is called through ``evaluate``, (batch, n, d) -> (batch, n, k), and
    ``samples`` holds what it returned, as tensors for ``ModelData.extras``. For a formula it is {}.
``table_error(problem, mesh, values, clamp=(lo, hi), ties=True, tolerance={name: tau}, samples={})``
    -> `MeshError`, with ``bound``, ``terms``, ``interior_error``, ``excluded_measure``, ``margin``
    and ``certificate(arithmetic, bits=53, notes=())``. ``values`` is what the network gives; cells
    with duplicate columns give 0 unless ``ties``. Each tolerance becomes a term. ``samples`` may be
    all of ``extras``; samples that contradict a Lipschitz constant are refused.
``estimate_size(problem, budget, layout, ties=True, evaluate=None, least=2) -> Estimate``
    The least ``size`` whose cell error (all but strips and tolerance) should be within ``budget``,
    quickly at any scale (roughly, far past what can be built), with the ``low`` and ``high`` of f.
    ``layout`` maps a size to its `Mesh`.
    ``estimate_error(problem, mesh, ties=True, evaluate=None) -> Estimate`` does one given mesh.
``fit(problem, budget, layout, admit, ties=True, evaluate=None, least=2, progress=silent) -> Fit``
    Starts from that estimate and confirms it: ``mesh``, ``values``, ``samples``, cell ``error``,
    ``low`` and ``high``. ``admit(size)`` is called first, and raises if that size is too large. If
    ``problem.mesh`` is set, both functions use that size and ignore ``budget``.
``strip_bits(problem, mesh, spread, budget) -> int``
    A b such that, if below + above + 2·margin <= 2^-b, an error of ``spread`` in every entry on
    the strips has norm at most ``budget``. Disjoint parts add as p-th powers, tolerances linearly:
    tau adds at most tau·``unit_norm(problem, mesh)``.
"""

from epsformer.check.mesh.cells import Cells
from epsformer.check.mesh.error import MeshError, table_error, with_slack
from epsformer.check.mesh.estimate import Estimate, estimate_error
from epsformer.check.mesh.mesh import Mesh
from epsformer.check.mesh.points import representatives
from epsformer.check.mesh.search import Fit, estimate_size, fit
from epsformer.check.mesh.strips import strip_bits, unit_norm
from epsformer.check.mesh.table import tabulate

__all__ = [
    "Cells",
    "Estimate",
    "Fit",
    "Mesh",
    "MeshError",
    "estimate_error",
    "estimate_size",
    "fit",
    "representatives",
    "strip_bits",
    "table_error",
    "tabulate",
    "unit_norm",
    "with_slack",
]

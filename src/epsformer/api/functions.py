"""compile, plan, load and verify."""

import inspect
import os
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from epsformer.api import building
from epsformer.api.model import Model
from epsformer.errors import EpsformerError
from epsformer.files import PathLike
from epsformer.model import file
from epsformer.model.certificate import Certificate
from epsformer.model.plan import Plan
from epsformer.problem import Architecture
from epsformer.problem.reading import with_function
from epsformer.problem.request import Function, make_request
from epsformer.problem.values import shown
from epsformer.program.tokens import is_rasp
from epsformer.progress import Progress, silent


def compile(
    f: Function,
    *,
    tokens: int | range | None = None,
    features: int | None = None,
    vocab: Collection[Any] | None = None,
    domain: tuple[ArrayLike, ArrayLike] | None = None,
    where: str | None = None,
    eps: float | None = None,
    mesh: int | None = None,
    method: str = "auto",
    norm: str | float | None = None,
    positions: bool | None = None,
    architecture: str | Architecture | None = None,
    causal: bool = False,
    lipschitz: float | None = None,
    dtype: DTypeLike = "float64",
    batched: bool = False,
    executor: Executor | None = None,
    checkpoint: PathLike | None = None,
    max_calls: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """Build a Transformer that is within ``eps`` of f on the domain, or refuse.

    Args:
        f: a formula in ``x``, a callable on an array (tokens, features), a `Table`, or a
            program of `epsformer.rasp` or of Tracr.
        tokens, features: the shape of a sample; 1 feature by default. A table brings its own.
            For a circuit, ``tokens`` may be a range of lengths, which one model then serves.
        vocab: the tokens that a RASP program reads; ``tokens`` is then the longest sequence.
        domain: (lo, hi), each a number or an array that broadcasts to (tokens, features).
        where: a condition that cuts the domain, such as ``"sum(x*x) <= 1"``.
        eps: the tolerance; for a RASP program's numerical output, 1e-6 by default.
        mesh: for "proof" and "compact", the cells along an axis, in place of ``eps``.
        method: "circuit", "fit", "compact" or "proof". "auto" is "compact" for a table or if
            ``mesh``, ``lipschitz`` or a numeric ``norm`` is given, and otherwise "circuit".
        norm: "sup" for circuits, fits and tables; otherwise a p >= 1, by default 2.
        positions: whether the model may have a positional encoding; by default, if f needs one.
        architecture: "narrow", the default, has 2 heads of size 1 and 4 units a block. For "wide"
            the compiler chooses the sizes, and an `Architecture` sets some or all of them.
        causal: each token attends only to itself and to those before it.
        lipschitz: treat a callable as a black box with this constant, in the max norm.
        dtype: "float64" or, for a circuit or a fit, "float32".
        batched: the callable takes (batch, tokens, features).
        executor: runs the calls to a black box.
        checkpoint: where a black box's finished values are kept, to resume from.
        max_calls: the most samples at which a fit may call the function.
        seed: the same arguments always give the same weights.
        progress: called with the name of a task, its steps done and its steps in all.

    Raises:
        EpsformerError: with the cause, if the request is invalid or cannot be certified.
    """
    if progress is not None and not callable(progress):
        raise EpsformerError(
            f"progress must be a callable (task, done, total), got {shown(progress)}"
        )
    problem, job = make_request(
        f, tokens=tokens, features=features, domain=domain, where=where, eps=eps, mesh=mesh,
        method=method, norm=norm, positions=positions, architecture=architecture, causal=causal,
        lipschitz=lipschitz, dtype=dtype, batched=batched, executor=executor,
        checkpoint=checkpoint, max_calls=max_calls, vocab=vocab, seed=seed,
    )  # fmt: skip
    return Model(building.build(problem, job, progress or silent))


def plan(f: Function, **arguments: Any) -> Plan:
    """The depth, bytes and bits of the model that `compile` would build from these arguments."""
    inspect.signature(compile).bind(f, **arguments)  # a misspelt name is a TypeError, as there
    arguments.pop("progress", None)
    return building.plan(*make_request(f, **arguments))


def load(path: PathLike) -> Model:
    """Read a model file. This runs no code from it, and leaves its certificate to `verify`."""
    return Model(file.load(path))


def verify(
    model: Model | PathLike, function: str | Callable[[Any], Any] | None = None
) -> Certificate:
    """Derive the certificate anew from the weights of a model or a model file, and return it.

    The model is checked against ``function``, a formula, a callable that can be traced or a RASP
    program, and by default against the function that it stores. For a fit it may be any callable,
    which is called at the fresh points, one at a time.

    Raises:
        CheckError: naming the stage and block, if the weights do not support the certificate.
    """
    from epsformer.check.verify import verify as check

    if not isinstance(model, Model | str | os.PathLike):
        raise EpsformerError(f"model must be a Model or the path of one, got {shown(model)}")
    data = model.data if isinstance(model, Model) else file.load(model)
    if function is None:
        return check(data)
    if data.problem.method == "fit" and callable(function) and not is_rasp(function):
        from epsformer.api.measuring import measure_again

        return measure_again(data, function)
    given = with_function(data.problem, function, data.format)
    problem = replace(
        data.problem, shorter_graphs=given.shorter_graphs, token_program=given.token_program
    )
    return check(replace(data, problem=problem), given.graph)

"""``compile`` and ``plan``, which take the same arguments."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Annotated, Any

from typer import Argument, Context, Option

import epsformer
from epsformer.cli.functions import load_function, split_reference
from epsformer.cli.options import (
    Decimal,
    Header,
    Inputs,
    SkipIncomplete,
    refuse_flags,
    require_distinct,
)
from epsformer.cli.terminal import progress_bar, say_fields
from epsformer.errors import EpsformerError, warn
from epsformer.files import require_writable

MAX_WORKERS = 1024


def _option(panel: str, metavar: str | None, help: str, *names: str, **settings: Any) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, **settings)


_SHAPE, _HOW, _BOX, _DATA = "Inputs", "Accuracy and method", "Python functions", "Data files"
_NET = "Architecture"


def build(
    context: Context,
    f: Annotated[
        str, Argument(metavar="F", help="A formula in x, file.py:name, or a CSV or NPZ table.")
    ],
    output: Annotated[
        str | None, Option("-o", "--output", metavar="MODEL", help="Where compile saves the model.")
    ] = None,
    tokens: Annotated[
        str | None, _option(_SHAPE, "N", "Tokens in a sample, or a range of lengths such as 1..64.")
    ] = None,
    features: Annotated[int | None, _option(_SHAPE, "D", "Features of a token.")] = None,
    vocab: Annotated[
        list[str] | None,
        _option(
            _SHAPE, "TOKEN ...", "A token program's tokens, or one word of all its characters."
        ),
    ] = None,
    domain: Annotated[
        list[str] | None,
        _option(_SHAPE, "LO HI", "The range of every feature; or repeat it, once a feature."),
    ] = None,
    where: Annotated[
        str | None, _option(_SHAPE, "CONDITION", "Cuts the domain, as 'sum(x*x) <= 1' does.")
    ] = None,
    eps: Annotated[float | None, _option(_HOW, "E", "The tolerance.")] = None,
    mesh: Annotated[
        int | None, _option(_HOW, "M", "Cells along an axis of a grid, in place of --eps.")
    ] = None,
    method: Annotated[
        str, _option(_HOW, "NAME", "circuit, fit, compact or proof.", "--method")
    ] = "auto",
    norm: Annotated[str | None, _option(_HOW, "sup|P", "Worst case, or L_p for p >= 1.")] = None,
    positions: Annotated[
        bool | None,
        _option(
            _HOW,
            None,
            "Allow a positional encoding. By default, if the function needs one.",
            "--positions/--no-positions",
        ),
    ] = None,
    dtype: Annotated[str, _option(_HOW, "TYPE", "A circuit may be float32.")] = "float64",
    seed: Annotated[int, _option(_HOW, "S", "The same seed gives the same weights.")] = 0,
    architecture: Annotated[
        str | None, _option(_NET, "NAME", "narrow (2 heads of size 1, 4 units), or wide.")
    ] = None,
    heads: Annotated[int | None, _option(_NET, "H", "Exactly this many heads a block.")] = None,
    head_size: Annotated[int | None, _option(_NET, "M", "Exactly this size of head.")] = None,
    units: Annotated[int | None, _option(_NET, "R", "Exactly this many units a block.")] = None,
    causal: Annotated[
        bool, _option(_NET, None, "A token attends to none that comes after it.", "--causal")
    ] = False,
    lipschitz: Annotated[
        float | None, _option(_BOX, "L", "Take it as a black box with this Lipschitz constant.")
    ] = None,
    batched: Annotated[
        bool, _option(_BOX, None, "It takes a whole batch of samples.", "--batched")
    ] = False,
    workers: Annotated[
        int | None, _option(_BOX, "N", "Call a black box in N processes.", min=1, max=MAX_WORKERS)
    ] = None,
    checkpoint: Annotated[
        str | None, _option(_BOX, "FILE", "Keep a black box's values here, to resume from.")
    ] = None,
    max_calls: Annotated[
        int | None, _option(_BOX, "N", "The most samples at which a fit may call it.")
    ] = None,
    outputs: Annotated[
        list[str] | None, _option(_DATA, "COLUMN ...", "A table's output columns, or its array.")
    ] = None,
    inputs: Inputs = None,
    decimal: Decimal = None,
    header: Header = None,
    skip_incomplete: SkipIncomplete = False,
) -> None:
    from epsformer.cli import request
    from epsformer.cli.workers import Portable, worker_pool
    from epsformer.datafiles import read_table
    from epsformer.program.tokens import is_rasp

    reference = split_reference(f)
    is_table = reference is None and request.is_data_file(f)
    source = f if is_table else reference[0] if reference else None
    if context.info_name == "plan":
        output = None
    elif output is None:
        raise EpsformerError("say where to save the model, as in -o model.safetensors")
    else:
        require_distinct(output, source, checkpoint)
        require_writable(output)
    if not is_table:
        refuse_flags(
            "if F is a table file", inputs=inputs, decimal=decimal, outputs=outputs, header=header,
            skip_incomplete=skip_incomplete,
        )  # fmt: skip
    if reference is None:
        refuse_flags("if F is file.py:program", vocab=vocab)
    if reference is None and workers is not None:
        warn("--workers applies only if F is file.py:function: ignored")
    if reference is not None and (vocab or is_rasp(load_function(*reference))):
        _require_flags(
            {"--vocab TOKEN ...": vocab, "--tokens N": tokens}, "--vocab a b c --tokens 16"
        )
        refuse_flags("to a black box", workers=workers)
    elif is_table:
        _require_flags({"--eps E": eps if mesh is None else mesh}, "--eps 1e-6")
    else:
        needed = {
            "--tokens N": tokens,
            "--domain LO HI": domain or None,
            "--eps E": eps if mesh is None else mesh,
        }
        _require_flags(needed, "--tokens 4 --domain -1 1 --eps 1e-6")

    lengths = request.read_tokens(tokens)
    arguments = request.read_domain(domain or (), features) | dict(
        tokens=lengths, where=where, eps=eps, mesh=mesh, method=method,
        norm=request.read_norm(norm), positions=positions, causal=causal,
        architecture=request.read_architecture(architecture, heads, head_size, units),
        lipschitz=lipschitz, dtype=dtype, batched=batched, checkpoint=checkpoint,
        max_calls=max_calls, seed=seed, vocab=request.read_vocab(vocab or ()),
    )  # fmt: skip
    with ExitStack() as stack:
        function: Any = f
        if is_table:
            if isinstance(lengths, range):
                raise EpsformerError(
                    "a table takes no range of lengths: give one, as in --tokens 4"
                )
            with progress_bar("reading"):
                function = read_table(
                    f, outputs=outputs or (), inputs=inputs or (), tokens=lengths,
                    features=features, decimal=decimal, header=header,
                    skip_incomplete=skip_incomplete,
                )  # fmt: skip
        elif reference is not None and workers is not None:
            function = Portable(*reference)
            arguments["executor"] = stack.enter_context(worker_pool(workers))
        elif reference is not None:
            function = load_function(*reference)
        _finish(function, arguments, output)


def _finish(function: Any, arguments: dict[str, Any], output: str | None) -> None:
    """Compile and save or, with nowhere to save, plan."""
    from epsformer.cli import summary

    if output is None:
        with progress_bar("planning"):
            planned = epsformer.plan(function, **arguments)
        return say_fields(summary.plan_fields(planned))
    with progress_bar("compiling") as progress:
        model = epsformer.compile(function, **arguments, progress=progress)
    with progress_bar("saving"):
        model.save(output)
    say_fields([*summary.model_fields(model.data), summary.saved_field(output)])


def _require_flags(needed: Mapping[str, object], example: str) -> None:
    if missing := [flag for flag, value in needed.items() if value is None]:
        raise EpsformerError(f"missing {' and '.join(missing)}, as in {example}")

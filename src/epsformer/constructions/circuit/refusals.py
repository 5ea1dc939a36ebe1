"""What a circuit cannot do, each with its cause."""

from epsformer.constructions.size import MAX_BYTES, MAX_DEPTH
from epsformer.errors import EpsformerError
from epsformer.model.plan import Plan
from epsformer.program.steps import Program


def require_causal(program: Program) -> None:
    """Refuse a program with a step that needs a later token."""
    for index, step in enumerate(program.steps[: program.live]):
        masked = step.op == "attend" and step.detail.weights and step.detail.weights.is_lower
        if step.op in ("mean", "top", "pick", "attend", "ranked") and not masked:
            raise EpsformerError(
                f"causal=True, but `{program.name(index)}` looks ahead to later tokens. Use "
                "cumsum or a tril mask in its place, or leave causal out"
            )


def needs_positions(program: Program, index: int) -> EpsformerError:
    return EpsformerError(
        f"positions=False, but a circuit computes `{program.name(index)}` one token at a time, and "
        'finds each by its position. Leave positions=None, or use method="compact"'
    )


def require_fit(size: Plan) -> None:
    if not size.fits:
        raise EpsformerError(
            f"this circuit would have {size.depth:,} blocks of width {size.width:,} and take "
            f"{size.bytes:,} bytes; the limit is {MAX_DEPTH['circuit']:,} blocks and "
            f"{MAX_BYTES:,} bytes. Use fewer tokens, terms or units, or a larger eps"
        )

"""The refusals of a function that is not finite and continuous on K, for every method.

``name`` is the sub-expression to blame, and ``place`` comes from `render.place`.
"""

from epsformer.errors import EpsformerError

_ADVICE = "narrow the domain, or cut the place out with `where`"


class Undecided(EpsformerError):
    """A search ended with neither a proof nor a point where f is undefined."""


def undefined(name: str, place: str, operand: str, value: float) -> EpsformerError:
    """At a point of K, the operation's ``operand`` has a ``value`` that it cannot take."""
    return EpsformerError(
        f"{name} is undefined at {place}, where its {operand} is {value + 0.0:.6g}; {_ADVICE}"
    )


def overflow(name: str, place: str) -> EpsformerError:
    return EpsformerError(f"{name} overflows float64 at {place}; {_ADVICE}")


def undecided(name: str, place: str, *, out_of_work: bool) -> Undecided:
    """If the work did not run out, the boxes became too small to halve: that suggests a pole."""
    rewrite = "rewrite it so that its range is plain to see, " if out_of_work else ""
    return Undecided(f"{name} could not be shown to be defined near {place}; {rewrite}{_ADVICE}")


def jump(name: str, place: str) -> EpsformerError:
    return EpsformerError(
        f"{name} jumps near {place}, and no Transformer is uniformly close to a jump; write a kink "
        'with abs, maximum or clip, cut the jump out with `where`, or ask method="compact" for an '
        "L_p bound"
    )


def empty() -> EpsformerError:
    return EpsformerError("no point of the domain satisfies `where`")

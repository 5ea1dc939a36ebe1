"""A program's meaning in plain NumPy. Every value is an array (j, i), whatever its kind."""

import numpy as np

from epsformer.numeric.rational import nearest

_POINTWISE = {
    **{"sum": lambda a: a, "abs": np.abs, "max": np.maximum, "min": np.minimum},
    **{"select": np.multiply, "product": np.multiply, "square": np.square},
    **{"positive": lambda a: 1.0 * (a > 0), "where": lambda t, a, b: np.where(t > 0.5, a, b)},
}


@np.errstate(all="ignore")
def run(program, x):
    """Each needed step's arguments and value, and the outputs, at one sample of any length."""
    n, values, arguments = len(x), [], []

    def read(form):
        terms = (nearest(c) * values[v] for v, c in form.terms.items())
        return sum(terms, np.full((n, n), nearest(form.constant)))

    for step in program.steps[: program.needed]:
        arguments.append(args := [read(form) for form in step.args])
        values.append(np.broadcast_to(_value(step.op, step.detail, args, x), (n, n)))
    return arguments, values, np.stack([read(form)[:, 0] for form in program.outputs], axis=1)


def _value(op, detail, args, x):
    n, own = len(x), [arg[:, :1] for arg in args]
    match op:
        case "input":
            return x[:, detail, None]
        case "position":
            return np.array([[nearest(entry)] for entry in detail[:n]])
        case "unknown":
            return 0.0
        case "pattern":
            return detail.floats()[:n, :n]
        case "curve":
            return detail.evaluate(args[0])
        case "other":
            return own[0].T
        case "pick":
            return own[0][detail] if detail < n else own[0].mean()
        case "mean" | "top" | "prod":
            return {"mean": np.mean, "top": np.max, "prod": np.prod}[op](own[0])
        case "total" | "peak":
            return {"total": np.sum, "mean": np.mean, "peak": np.max}[detail or op](
                args[0], axis=1, keepdims=True
            )
        case "mix":
            return detail.floats()[:n, :n] @ own[0]
        case "sort":
            return np.sort(own[0], axis=0)
        case "ranked":
            return own[0][(own[2] * own[0].T - own[1].T).argmax(axis=1)]
        case "attend":
            half = len(own) // 2
            pairs = zip(own[1 : 1 + half], own[1 + half :], strict=True)
            scores = sum((q * k.T for q, k in pairs), np.zeros((n, n)))
            scores += detail.bias.floats()[:n, :n] if detail.bias else 0
            scores += np.log(detail.weights.floats()[:n, :n]) if detail.weights else 0
            weights = np.exp(scores - scores.max(axis=1, keepdims=True))
            return weights @ own[0] / weights.sum(axis=1, keepdims=True)
    return _POINTWISE[op](*args)

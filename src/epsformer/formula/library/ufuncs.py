"""The methods of NumPy's ufuncs of two operands, as in ``maximum.accumulate(x)``."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from epsformer.errors import EpsformerError
from epsformer.formula.library import NAMES, call
from epsformer.formula.library.arguments import cast, lift, plain
from epsformer.formula.library.sequences import scan

METHODS = ("reduce", "accumulate", "outer")
REDUCE = {
    **{"add": "sum", "multiply": "prod", "minimum": "min", "maximum": "max"},
    **{"logical_and": "all", "logical_or": "any", "logaddexp": "logsumexp"},
}
_ACCUMULATE = {"add": "cumsum", "multiply": "cumprod"}


def call_method(method: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """``args[0]`` is the ufunc's name, and the rest are the method's arguments."""
    name, *args = args
    ufunc = getattr(np, name, None)
    pairs = isinstance(ufunc, np.ufunc) and ufunc.nin == 2 and not ufunc.signature
    if method == "outer" and pairs and name in NAMES and len(args) == 2:
        left, right = (call("array", [a]) for a in args)
        return call(
            name, [call("reshape", [left, left.shape + (1,) * right.ndim]), right], keywords
        )
    along = dict(keywords) if len(args) > 1 else {"axis": 0, **keywords}
    if method == "reduce" and name in REDUCE:
        return call(REDUCE[name], args, along)
    if method == "accumulate" and name in _ACCUMULATE:
        return call(_ACCUMULATE[name], args, along)
    only_axis = args and len(args) + len(along) == 2 and set(along) <= {"axis"}
    if method == "accumulate" and name in ("minimum", "maximum") and only_axis:
        a = lift(call("array", args[:1]))
        result = scan(name, a, *args[1:], **along)
        return plain(result.typed(True) if a.boolean else cast(result, a.dtype))
    raise EpsformerError(f"an expression graph cannot express this call of {name}.{method}")

"""A format-1 circuit stores no program: its claims follow the steps of this lowering, in order.

So nothing here may change. The result is a `Program` for the same checker as any other.
"""

from typing import Any

from epsformer.check.format1.lower import lower

__all__ = ["lower", "upgraded"]


def upgraded(claims: Any) -> dict[str, Any]:
    """The claims as format 2 spells them. A head had one channel."""
    steps = [
        claim | {"seat": [claim["block"], claim["head"], 0]} if "head" in claim else claim
        for claim in claims["steps"]
    ]
    return {"steps": steps, "outputs": claims["outputs"]}

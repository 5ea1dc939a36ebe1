"""How a black box is called. None of this is part of the model, or of its file."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from epsformer.errors import EpsformerError
from epsformer.problem.limits import MAX_CALLS
from epsformer.problem.values import flag, path_name, shown, whole_number


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """``function`` takes a sample (n, d) or, if ``batched``, many. It is None but for a black box.

    ``executor`` runs the calls, ``checkpoint`` keeps their results, and ``max_calls`` caps them.
    """

    function: Callable[[NDArray[np.float64]], Any] | None = None
    batched: bool = False
    executor: Executor | None = None
    checkpoint: Path | None = None
    max_calls: int | None = None


def read_job(batched: object, executor: Any, checkpoint: object, max_calls: object) -> Job:
    """The options, with no function yet. An executor needs only a ``submit``."""
    can_submit = not isinstance(executor, type) and callable(getattr(executor, "submit", None))
    if executor is not None and not can_submit:
        raise EpsformerError(
            "executor must be a concurrent.futures.Executor, such as ProcessPoolExecutor(4), "
            f"got {shown(executor)}"
        )
    return Job(
        batched=flag("batched", batched),
        executor=executor,
        checkpoint=None if checkpoint is None else Path(path_name("checkpoint", checkpoint)),
        max_calls=None if max_calls is None else whole_number("max_calls", max_calls, 1, MAX_CALLS),
    )

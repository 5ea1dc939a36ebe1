"""Compile `run_tiles` for one type of float, or fetch it from Numba's cache on disk."""

import hashlib
import os
import threading
from collections.abc import Callable
from importlib.resources import files
from types import FunctionType

import numba
import numpy as np
from numba import types

from epsformer.errors import EpsformerError
from epsformer.runtime.kernel.native.memory import OPTIONS
from epsformer.runtime.kernel.native.tiles import run_tiles
from epsformer.runtime.kernel.program import operation_type

# A child forked while another thread compiles would inherit Numba's locks, held for ever.
COMPILING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=COMPILING.acquire,
        after_in_parent=COMPILING.release,
        after_in_child=COMPILING.release,
    )


def load(dtype: np.dtype) -> Callable[..., None]:
    """`run_tiles` as native code that releases the GIL. It does not check its arguments' types."""
    if numba.config.DISABLE_JIT:
        raise EpsformerError(
            'the kernel needs Numba\'s compiler: unset NUMBA_DISABLE_JIT or use runtime="reference"'
        )
    real = numba.from_dtype(dtype)
    signature = (
        numba.from_dtype(operation_type(dtype))[::1],
        real[:, ::1],
        types.int32[::1],
        real[::1],
        types.intp,
        real[:, ::1],
        types.intp,
        real[:, :, ::1],
        real[:, :, ::1],
        real[::1],
        types.int64[::1],
    )
    # Numba names a cache file after the function, and notices changes to that function's file
    # only. With this name, no edit elsewhere and no race between the two types gives stale code.
    function = FunctionType(run_tiles.__code__, run_tiles.__globals__)
    function.__qualname__ = f"run_tiles_{dtype.name}_{source_digest()}"
    with COMPILING:
        try:
            return numba.njit(function, cache=True, nogil=True, **OPTIONS).compile(signature)
        except Exception:  # no folder to write in, a full disk, or a damaged cache file
            return numba.njit(function, nogil=True, **OPTIONS).compile(signature)


def source_digest() -> str:
    digest = hashlib.sha256()
    kernel = files("epsformer.runtime.kernel")
    for file in sorted([*kernel.iterdir(), *(kernel / "native").iterdir()], key=str):
        if file.name.endswith(".py"):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]

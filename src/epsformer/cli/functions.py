"""A Python function named as ``file.py:function``."""

import importlib.machinery
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from epsformer.errors import EpsformerError

_REFERENCE = re.compile(r"(.+\.py)(?:::?([^:]*))?", re.IGNORECASE | re.DOTALL)


def split_reference(text: str) -> tuple[str, str] | None:
    """The file and the name in ``file.py:function``, or None if ``text`` is something else."""
    match = _REFERENCE.fullmatch(text)
    return None if match is None else (match[1], match[2] or "")


def load_function(path: str, name: str) -> Callable[..., Any]:
    """Import the file, which may import the files beside it, and return what it calls ``name``."""
    if not os.path.isfile(path):
        raise EpsformerError(f"there is no file {path}")
    module = _import(os.path.abspath(path))
    try:
        function = reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [
            key
            for key, value in vars(module).items()
            if callable(value) and getattr(value, "__module__", None) == module.__name__
        ]
        problem = f"{path} has no function {name!r}" if name else f"write {path}:FUNCTION"
        raise EpsformerError(f"{problem}; it defines {', '.join(own[:20]) or 'none'}") from None
    if not callable(function):
        raise EpsformerError(
            f"{path}:{name} is not a function: its type is {type(function).__name__}"
        )
    return function


@cache
def _import(path: str) -> ModuleType:
    name = Path(path).stem
    while name in sys.modules:  # a file called random.py must not replace the real one
        name += "_"
    loader = importlib.machinery.SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(os.path.dirname(path))  # last, so that no file there hides one of our imports
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = "".join([f", line {f.lineno}" for f in frames if f.filename == path][-1:])
        raise EpsformerError(
            f"cannot import {os.path.basename(path)}{place}: {type(error).__name__}: {error}"
        ) from None
    return module

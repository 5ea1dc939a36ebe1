"""Reading arguments as people type them, which Typer's parser alone does not."""

import re
from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

from typer.core import TyperCommand

from epsformer.errors import EpsformerError

_LISTS = ("--inputs", "--outputs", "--vocab")
_OPTION = re.compile(r"--[a-z][a-z-]+(=.*)?|--|-h|-o[^(]*", re.DOTALL)  # but not -x or -ones(2)


class AsTyped(TyperCommand):
    """A command whose arguments pass through `regroup`."""

    def get_params(self, ctx: Any) -> list[Any]:
        params = super().get_params(ctx)
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""  # or the help would suggest that a <bool> follows
        return params

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [param for param in self.params if param.param_type_name == "option"]
        valued = {name for o in options if not getattr(o, "is_flag", False) for name in o.opts}
        required = sum(param.required for param in self.params if param not in options)
        return super().parse_args(ctx, regroup(args, valued, required))


def regroup(arguments: Sequence[str], valued: Collection[str], required: int) -> list[str]:
    """Give each option one value, and move positional arguments behind a ``--``.

    ``valued`` are the options that take a value; ``required`` positional arguments are expected.

    >>> regroup(["-x", "--domain", "-1e-3", "1", "--outputs", "a", "b"], ["--domain", *_LISTS], 1)
    ['--domain', '-1e-3\\x001', '--outputs', 'a', '--outputs', 'b', '--', '-x']
    """
    waiting = deque(arguments)
    options: list[str] = []
    positional: list[str] = []
    spare: list[int] = []  # where a list's later values are, in case they are positional after all

    def values(most: int) -> list[str]:
        taken: list[str] = []
        while waiting and len(taken) < most and not _OPTION.fullmatch(waiting[0]):
            taken.append(waiting.popleft())
        return taken

    while waiting:
        word = waiting.popleft()
        name, equals, attached = word.partition("=")
        if word == "--":
            positional += waiting
            break
        if not _OPTION.fullmatch(word):
            positional.append(word)
        elif name not in valued:
            options.append(word)
        else:
            count = len(arguments) if name in _LISTS else 2 if name == "--domain" else 1
            given = [attached, *values(count - 1)] if equals else values(count)
            if name == "--domain":
                if len(given) != 2:
                    raise EpsformerError("--domain takes two numbers, as in --domain -1 1")
                given = ["\0".join(given)]  # no argument can hold this character
            if not given:
                raise EpsformerError(f"{name} needs a value")
            spare += range(len(options) + 2, len(options) + 2 * len(given), 2)
            options += [part for value in given for part in (name, value)]
    late: list[str] = []
    while spare and len(positional) + len(late) < required:
        at = spare.pop()
        late.insert(0, options[at + 1])
        del options[at : at + 2]
    return [*options, "--", *positional, *late]


def domain_ends(value: str) -> list[str]:
    """The two words that followed a ``--domain``."""
    return value.split("\0")

"""The largest token programs that are accepted."""

from epsformer.errors import EpsformerError

MAX_VOCABULARY = 8_192  # and the most values of a categorical output
MAX_LENGTH = 4_096
MAX_STEPS = 2_000
MAX_VALUES = 2**17  # that one step may take
MAX_CALLS = 2**22  # of one function or predicate
MAX_PAIRS = 2**26  # of a key and a query, in one selector
MAX_ENTRIES = 2**28  # of all tables and selectors together
MAX_NESTING = 16  # of tuples in a value


class TooLarge(EpsformerError):
    """A step has more values, or a larger table, than a limit allows."""


def check_size(step: str, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise TooLarge(
            f"step {step} has at least {amount:,} {what}, and the limit is {limit:,}. "
            "Use fewer tokens or positions, or map its operands to fewer values first"
        )

"""Common programs. Each works with or without a causal mask, unless it says that it looks ahead."""

from collections.abc import Sequence
from dataclasses import dataclass

from epsformer.rasp import sequences
from epsformer.rasp.expressions import Value, numerical
from epsformer.rasp.selectors import Aggregate, Comparison, First, Last, Select, SelectorWidth
from epsformer.rasp.sequences import Map, SequenceMap, SOp, indices, tokens

_SO_FAR = Select(indices, indices, Comparison.LEQ)


def _where(flags: SOp) -> Select:
    return Select(flags, flags, lambda key, _: key)


def length() -> SOp:
    """The number of tokens. It looks ahead."""
    return sequences.length.named("length")


def reverse(sop: SOp = tokens) -> SOp:
    """``sop`` backwards. It looks ahead.

    >>> reverse()("abc")
    ['c', 'b', 'a']
    """
    mirror = SequenceMap(lambda n, i: n - 1 - i, length(), indices).named("mirror")
    return Aggregate(Select(indices, mirror, Comparison.EQ), sop).named("reverse")


def histogram(sop: SOp = tokens) -> SOp:
    """How often each token's value occurs, or under a causal mask has occurred so far.

    >>> histogram()("abca")
    [2, 1, 1, 2]
    """
    return SelectorWidth(Select(sop, sop, Comparison.EQ)).named("histogram")


def sort(sop: SOp = tokens, keys: SOp | None = None) -> SOp:
    """``sop`` in the order of ``keys``, or in its own. Ties keep their order. It looks ahead.

    >>> sort()("baca")
    ['a', 'a', 'b', 'c']
    """
    keys = sop if keys is None else keys
    smaller = SelectorWidth(Select(keys, keys, Comparison.LT)).named("smaller")
    tied = Select(keys, keys, Comparison.EQ) & Select(indices, indices, Comparison.LT)
    rank = (smaller + SelectorWidth(tied).named("tied")).named("rank")
    return First(Select(rank, indices, Comparison.EQ), sop).named("sorted")


def shift(offset: int, sop: SOp = tokens, default: Value = None) -> SOp:
    """``sop`` as it was ``offset`` tokens earlier. A negative offset looks ahead.

    >>> shift(1, default="-")("abc")
    ['-', 'a', 'b']
    """
    source = Select(indices, indices - offset, Comparison.EQ)
    return Aggregate(source, sop, default).named(f"shift({offset})")


def fraction(flags: SOp) -> SOp:
    """The mean of ``flags``, or of any numbers, over the tokens so far.

    >>> fraction(tokens == "a")("abba")
    [1.0, 0.5, 0.3333333333333333, 0.5]
    """
    return numerical(Aggregate(_SO_FAR, flags, 0)).named("fraction")


def detect(pattern: Sequence[Value], sop: SOp = tokens) -> SOp:
    """Whether ``pattern`` ends at each token.

    >>> detect("ab")("abab")
    [False, True, False, True]
    """
    if not pattern:
        raise ValueError("the pattern is empty")
    *start, end = pattern
    found = [sop == end]
    for offset, value in enumerate(reversed(start), 1):
        found.append(shift(offset, sop == value, False))
    while len(found) > 1:  # in pairs, so that the depth grows as the logarithm
        pairs = [a & b for a, b in zip(found[::2], found[1::2], strict=False)]
        found = pairs + found[2 * len(pairs) :]
    return found[0].named("found")


def dyck(pairs: Sequence[str] = ("()", "[]")) -> SOp:
    """Whether the brackets so far are properly nested and all closed.

    >>> dyck()("([])"), dyck()("([)]")[-1]
    ([False, False, False, True], False)
    """
    opener = {close: open_ for open_, close in map(tuple, pairs)}
    opens, closes = Map(lambda t: t in opener.values(), tokens), Map(lambda t: t in opener, tokens)
    opened = SelectorWidth(_SO_FAR & _where(opens)).named("opened")
    closed = SelectorWidth(_SO_FAR & _where(closes)).named("closed")
    depth = (opened - closed).named("depth")
    # A closing bracket belongs to the latest opening one that stands one level above it.
    above = Select(depth, depth + 1, Comparison.EQ)
    partner = Last(_SO_FAR & _where(opens) & above, tokens, "").named("partner")
    wrong = SequenceMap(lambda t, p: opener.get(t, p) != p, tokens, partner).named("mismatch")
    broken = Aggregate(_SO_FAR & _where(wrong), wrong, False).named("broken")
    return SequenceMap(lambda d, b: d == 0 and not b, depth, broken).named("balanced")


def induction(default: Value = None) -> SOp:
    """What followed the latest earlier occurrence of each token. It needs a causal mask.

    >>> from epsformer.rasp import evaluate
    >>> evaluate(induction("?"), "abcab", causal=True)
    ['?', '?', '?', 'b', 'c']
    """
    previous = shift(1).named("previous")
    return Last(Select(previous, tokens, Comparison.EQ), tokens, default).named("induction")


def adder(digits: int = 20) -> SOp:
    """After "A+B=", each of ``digits`` digits, the next of the ``digits`` + 1 digits of the sum.

    The carry into a column comes from the first column to its right whose sum is not 9.

    >>> adder(2)("57+68=12")[-3:]
    ['1', '2', '5']
    """
    span = digits + 1  # from a digit of A to that of B, and from there to where the sum's is due
    digit = Map(lambda t: int(t) if t.isdigit() else 0, tokens)
    column = (digit + shift(span, digit, 0).named("upper")).named("column")
    to_the_right = Select(indices, indices, lambda k, q: max(q - span, digits) < k < 2 * span - 1)
    carry = First(_SO_FAR & to_the_right & _where(column != 9), column > 9, False).named("carry")
    due = shift(span, column, 0).named("due")
    return SequenceMap(lambda total, c: str((total + c) % 10), due, carry).named("sum")


@dataclass(frozen=True)
class Example:
    """A program of the gallery, how to compile it, and an input to try."""

    program: SOp
    vocab: str
    tokens: int
    causal: bool
    prompt: str
    about: str


def gallery() -> dict[str, Example]:
    """The token programs of the gallery, by name."""
    letters, question = "abcdefgh", "31415926535897932384+27182818284590452353="
    return {
        "induction": Example(
            induction("a"), letters, 64, True, "abcab", "what followed this token the last time"
        ),
        "reverse": Example(reverse(), letters, 16, False, "abcde", "the sequence backwards"),
        "dyck": Example(
            dyck(), "()[]", 16, True, "([])[]", "whether the brackets so far are balanced"
        ),
        "adder": Example(
            adder(), "0123456789+=", 63, True, question, "the sum of two 20-digit numbers"
        ),
    }

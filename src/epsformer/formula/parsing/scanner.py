"""A formula's text as words, and errors that point at one of them."""

import difflib
import re
from collections.abc import Iterable
from typing import NamedTuple

from epsformer.errors import EpsformerError
from epsformer.formula.limits import MAX_LENGTH

_WORD = re.compile(
    r"""(?P<space>[^\S\n]+|\#[^\n]*|\\\r?\n)
    |(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>[^\W\d][\w]*)
    |(?P<string>"[^"\n]*"|'[^'\n]*')
    |(?P<symbol>\*\*|//|<=|>=|==|!=|\.\.\.|[-+*/%@^<>=&|~.,:;()\[\]\n])
    |(?P<other>.)""",
    re.VERBOSE,
)
_SPELLINGS = {"^": "**", "\n": ";", "−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">="}
_CONTEXT = 36  # characters shown on each side of a mistake


class Word(NamedTuple):
    kind: str  # number, name, string, symbol or end
    text: str
    start: int


class FormulaError(EpsformerError):
    """A mistake in a formula. The message shows the place."""


class Scanner:
    """A cursor over the words. A newline outside brackets is a ``;``."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise EpsformerError(f"a formula must be text, not {type(text).__name__}")
        if len(text) > MAX_LENGTH:
            raise EpsformerError(
                f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}"
            )
        self.text, self.position = text, 0
        self.words: list[Word] = []
        brackets = 0
        for match in _WORD.finditer(text):
            kind, found = str(match.lastgroup), match.group()
            brackets += (found in ("(", "[")) - (found in (")", "]"))
            if kind == "space" or (found == "\n" and brackets > 0):
                continue
            if found in _SPELLINGS:
                kind, found = "symbol", _SPELLINGS[found]
            self.words.append(Word(kind, found, match.start()))
            if kind == "other":
                raise self.error(f"unexpected character {found!r}", self.words[-1])
        self.words.append(Word("end", "", len(text.rstrip())))

    def peek(self, ahead: int = 0) -> Word:
        return self.words[min(self.position + ahead, len(self.words) - 1)]

    def next(self) -> Word:
        self.position += 1
        return self.peek(-1)

    def accept(self, text: str) -> bool:
        """Passes over the next word, if it is ``text``."""
        found = self.peek().text == text
        self.position += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(repr(text))

    def unexpected(self, wanted: str) -> FormulaError:
        word = self.peek()
        found = "the end of the formula" if word.kind == "end" else repr(word.text[:40])
        if self.position and self.peek(-1).kind == "number" and word.kind == "name":
            found += "; a product needs a *"
        return self.error(f"expected {wanted}, found {found}", word)

    def unknown(self, what: str, word: Word, choices: Iterable[str]) -> FormulaError:
        name = word.text[:40]
        close = difflib.get_close_matches(name.lower(), sorted(choices), 1)
        hint = f"did you mean {close[0]!r}?" if close else "see the list of functions in the manual"
        if re.fullmatch(r"[yztuv]|x_?[0-9]+", name) and what == "name":
            hint = "the input is x: x[i] is token i, and x[:, j] is feature j"
        return self.error(f"unknown {what} {name!r}; {hint}", word)

    def error(self, message: str, word: Word) -> FormulaError:
        """``message``, above the part of the formula around ``word``."""
        before = self.text[: word.start].rpartition("\n")[2]
        after = self.text[word.start :].partition("\n")[0]
        left = "..." * (len(before) > _CONTEXT) + before[-_CONTEXT:]
        right = after[:_CONTEXT] + "..." * (len(after) > _CONTEXT)
        line = "".join(c if c.isprintable() else " " for c in left + right)
        return FormulaError(f"{message}\n  {line}\n  {' ' * len(left)}^")

"""Formulas: NumPy expressions in x, read by precedence climbing and never run as Python."""

from collections.abc import Callable
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula import library
from epsformer.formula.expression import Expr, variable
from epsformer.formula.finish import function_graph, to_graph
from epsformer.formula.graph import Graph
from epsformer.formula.library.arguments import lift
from epsformer.formula.limits import MAX_NESTING
from epsformer.formula.names import Named, note
from epsformer.formula.parsing import meaning
from epsformer.formula.parsing.scanner import Scanner, Word
from epsformer.formula.reading import reading

_NOT, _COMPARISON, _SIGN = 3, 4, 9
_INFIX = {  # symbol: precedence as in Python, function
    **{"or": (1, "logical_or"), "and": (2, "logical_and")},
    **{"<": (4, "less"), "<=": (4, "less_equal"), "==": (4, "equal")},
    **{">": (4, "greater"), ">=": (4, "greater_equal"), "!=": (4, "not_equal")},
    **{"|": (5, "logical_or"), "&": (6, "logical_and"), "+": (7, "add"), "-": (7, "subtract")},
    **{"*": (8, "multiply"), "/": (8, "divide"), "//": (8, "floor_divide"), "%": (8, "mod")},
    **{"@": (8, "matmul"), "**": (10, "power")},
}
_PREFIX = {"not": "logical_not", "~": "invert", "-": "negative", "+": "positive"}
_TOO_DEEP = f"the formula is nested too deeply; the limit is {MAX_NESTING} levels"


def parse(text: str, tokens: int, features: int, format: int = 2) -> Graph:
    """The graph of a formula, as a file of this ``format`` reads it: (tokens, outputs) values.

    >>> [node.op for node in parse("c = x - mean(x); c * c", 3, 1).nodes]
    ['input', 'mean', 'reshape', 'sub', 'mul']
    """
    x = variable(tokens, features)
    return function_graph(x, *_read(text, x, format))


def parse_condition(text: str, tokens: int, features: int, format: int = 2) -> Graph:
    """The graph of a condition, which holds where all entries of its result are 1."""
    x = variable(tokens, features)
    result, _ = _read(text, x, format)
    if not result.boolean:
        raise EpsformerError("a condition must be a comparison, such as sum(x*x) <= 1")
    return to_graph(x, result)


def _read(text: str, x: Expr, format: int) -> tuple[Expr, list[Named]]:
    try:
        with reading(format, x.shape[0]) as state:
            return _Parser(text, x).formula(), state.names
    except RecursionError:
        raise EpsformerError(_TOO_DEEP) from None


class _Parser:
    """Each method reads one construct and returns its value."""

    def __init__(self, text: str, x: Expr) -> None:
        self.words = Scanner(text)
        self.names: dict[str, Any] = {**meaning.GLOBALS, "x": x}
        self.nesting = 0

    def at(self, word: Word, function: Callable[..., Any], *args: Any) -> Any:
        """``function(*args)``, with any refusal placed at ``word``."""
        try:
            return function(*args)
        except (EpsformerError, OverflowError) as error:
            raise self.words.error(str(error), word) from None

    def formula(self) -> Expr:
        words = self.words
        while True:
            while words.accept(";"):
                pass
            start, targets = words.peek(), self.targets()
            value = self.expression()
            if words.peek().kind != "end" and not words.accept(";"):
                raise words.unexpected("an operator")
            while words.accept(";"):
                pass
            if len(targets) > 1:
                value = self.at(start, meaning.unpacked, value)
                if len(value) != len(targets):
                    raise words.error(f"expected {len(targets)} values, not {len(value)}", start)
            for target, part in zip(targets, value if len(targets) > 1 else [value], strict=False):
                self.names[target] = part
                note(part, target, kept=False)
            if words.peek().kind == "end" and len(targets) < 2:
                return self.at(start, Expr.finite, self.at(start, lift, value))
            if not targets:
                raise words.error("this value is unused; only the last line is the result", start)

    def targets(self) -> list[str]:
        """The names of ``a = `` or ``a, b = ``, if the statement starts so."""
        peek, count = self.words.peek, 0
        while peek(2 * count).kind == "name" and peek(2 * count + 1).text == ",":
            count += 1
        if peek(2 * count).kind != "name" or peek(2 * count + 1).text != "=":
            return []
        return [self.words.next().text for _ in range(2 * count + 2)][::2]

    def expression(self, floor: int = 0) -> Any:
        """Operands joined by operators whose precedence is above ``floor``."""
        words = self.words
        nested = floor in (0, _NOT, _SIGN)  # in brackets, after a sign, or in an exponent
        self.nesting += nested
        if self.nesting > MAX_NESTING + 1:
            raise words.error(_TOO_DEEP, words.peek())
        value = self.operand()
        compared = None  # the right side of the last comparison, for a < b < c
        while _INFIX.get(words.peek().text, (0, ""))[0] > floor:
            word = words.next()
            precedence, name = _INFIX[word.text]
            right = self.expression(_SIGN if word.text == "**" else precedence)
            if precedence == _COMPARISON and compared is not None:
                link = self.at(word, meaning.operate, name, compared, right)
                value = self.at(word, meaning.operate, "logical_and", value, link)
            else:
                value = self.at(word, meaning.operate, name, value, right)
            compared = right if precedence == _COMPARISON else None
        self.nesting -= nested
        return value

    def operand(self) -> Any:
        words = self.words
        if words.peek().text in _PREFIX:
            word = words.next()
            value = self.expression(_NOT if word.text == "not" else _SIGN)
            return self.at(word, meaning.operate, _PREFIX[word.text], value)
        start, value = words.peek(), self.atom()
        while True:
            word = words.peek()
            if words.accept("("):
                value = self.at(start, meaning.invoke, value, *self.arguments())
            elif words.accept("["):
                value = self.at(word, meaning.index, value, self.group(self.subscript, "]"))
            elif words.accept("."):
                start, value = words.peek(), self.attribute(value)
            else:
                return value

    def atom(self) -> Any:
        words = self.words
        if words.accept("("):
            return self.group(self.expression, ")")
        if words.accept("["):
            return self.items(self.expression, "]")
        if words.peek().kind not in ("number", "string", "name"):
            raise words.unexpected("a number, a name or '('")
        word = words.next()
        if word.kind != "name":
            return meaning.number(word.text) if word.kind == "number" else word.text[1:-1]
        if word.text not in self.names:
            raise words.unknown("name", word, self.names)
        return self.names[word.text]

    def attribute(self, value: Any) -> Any:
        if self.words.peek().kind != "name":
            raise self.words.unexpected("a name")
        word, module = self.words.next(), isinstance(value, meaning.Module)
        choices = meaning.attributes(value)
        if word.text not in choices:
            if word.text in library.NAMES:
                raise self.words.error(f"not a method; write {word.text}(...)", word)
            raise self.words.unknown("function" if module else "attribute", word, choices)
        if module:
            return self.at(word, meaning.member, value, word.text)
        return self.at(word, meaning.attribute, value, word.text)

    def items(self, item: Callable[[], Any], close: str) -> list[Any]:
        """Items between commas, up to the closing bracket."""
        found = []
        while not self.words.accept(close):
            found.append(item())
            if not self.words.accept(","):
                self.words.expect(close)
                break
        return found

    def group(self, item: Callable[[], Any], close: str) -> Any:
        """One item, or with a comma a tuple."""
        found = self.items(item, close)
        return found[0] if len(found) == 1 and self.words.peek(-2).text != "," else tuple(found)

    def subscript(self) -> Any:
        if self.words.accept("..."):
            return Ellipsis
        parts = [None if self.words.peek().text == ":" else self.expression()]
        while len(parts) < 3 and self.words.accept(":"):
            parts.append(None if self.words.peek().text in (":", ",", "]") else self.expression())
        return parts[0] if len(parts) == 1 else slice(*parts)

    def arguments(self) -> tuple[list[Any], dict[str, Any]]:
        args: list[Any] = []
        keywords: dict[str, Any] = {}

        def argument() -> None:
            word = self.words.peek()
            if word.kind == "name" and self.words.peek(1).text == "=":
                if word.text in keywords:
                    raise self.words.error("this argument is given twice", word)
                self.words.position += 2
                keywords[word.text] = self.expression()
            elif keywords:
                raise self.words.unexpected("name=value after a named argument")
            else:
                args.append(self.expression())

        self.items(argument, ")")
        return args, keywords

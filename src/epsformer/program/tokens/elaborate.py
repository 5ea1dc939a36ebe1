"""Reads a RASP expression, ours or Tracr's, as a token program."""

import math
from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from epsformer import rasp
from epsformer.errors import EpsformerError
from epsformer.program.tokens import limits, selection
from epsformer.program.tokens.affine import as_linear
from epsformer.program.tokens.details import REALS, Default, Linear, Table
from epsformer.program.tokens.program import TokenProgram, checked_length, checked_vocabulary
from epsformer.program.tokens.sets import INDICES, TOKENS, Sets
from epsformer.program.tokens.tables import relate, tabulate
from epsformer.program.tokens.values import Value, is_nan, number, plain
from epsformer.program.tokens.writer import Writer
from epsformer.rasp.expressions import in_order, kind_of


def is_rasp(given: object) -> bool:
    """Whether ``given`` is a RASP expression, ours or Tracr's."""
    return kind_of(given) is not object


def elaborate(sop: Any, vocab: Iterable[Value], tokens: int, causal: bool) -> TokenProgram:
    """The program on sequences of 1 to ``tokens`` tokens. A set's tokens are put in order."""
    if not issubclass(kind_of(sop), rasp.SOp):
        raise EpsformerError(
            f"a token program must give a value for each token, got a {type(sop).__name__}"
        )
    if isinstance(vocab, Set):
        vocab = sorted(vocab, key=lambda t: (math.isnan(n := number(t)), n if n == n else repr(t)))
    reader = _Reader(Writer(Sets(checked_vocabulary(vocab), checked_length(tokens), causal)))
    for node in in_order(sop):
        reader.read(node)
    writer, output = reader.writer, reader.done[id(sop)]
    sets, numerical = writer.sets, rasp.is_numerical(sop)
    if numerical and not sets.is_numeric(output):
        step = repr(sets.name(output)) + ", which is marked numerical,"
        results = tabulate(
            step, number, [math.nan if v is None else v for v in sets.values(output)]
        )
        output = writer.table([output], results)
    output = writer.as_number(output) if numerical else writer.coded(output)
    return TokenProgram(*writer.pruned(output), numerical)


class _Reader:
    """``done`` maps a node's id to its step, or for a selector to its relations."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.sets = writer, writer.sets
        self.done: dict[int, Any] = {}

    def read(self, node: Any) -> None:
        kind, args = kind_of(node), [self.done[id(child)] for child in node.children]
        name = None if node.name == kind.default_name else str(node.name)
        of = " and ".join(repr(self.sets.name(arg)) for arg in args if isinstance(arg, int))
        step = repr(name) if name else f"{kind.__name__} of {of}"
        if issubclass(kind, rasp.Selector):
            self.done[id(node)] = self._selector(node, kind, args, step)
        else:
            self.done[id(node)] = self._sequence(node, kind, args, name, step)

    def _selector(self, node: Any, kind: type, args: list[Any], step: str) -> list[selection.Atom]:
        writer = self.writer
        if kind is rasp.Select:
            writer.compared.update(args)
            if type(node.predicate).__name__ == "Comparison" and node.predicate.value == "True":
                return [selection.atom(None, None, np.ones((1, 1), np.int8))]
            entries = relate(step, node.predicate, *map(self.sets.values, args))
            return [selection.atom(args[1], args[0], entries)]
        if kind is rasp.SelectorAnd:
            return selection.both(writer, *args)
        if kind is rasp.SelectorNot:
            return selection.negated(writer, args[0])
        if kind is rasp.SelectorOr:
            neither = (selection.negated(writer, atoms) for atoms in args)
            return selection.negated(writer, selection.both(writer, *neither))
        raise _unsupported(node)

    def _sequence(self, node: Any, kind: type, args: list[Any], name: str | None, step: str) -> int:
        writer, sets = self.writer, self.sets
        if kind in (rasp.TokensType, rasp.IndicesType):
            index = TOKENS if kind is rasp.TokensType else INDICES
            same = Table(values := sets.values(index), np.arange(len(values)))
            return index if name is None else writer.table([index], same, name)
        if kind is rasp.LengthType:
            if sets.causal:
                raise EpsformerError(
                    "length looks ahead, which a causal model cannot; use indices + 1"
                )
            return writer.add("count", [], None, name or "length")
        if kind is rasp.Full:
            constant = Table((_constant(node.fill),), np.zeros(sets.tokens, np.int64))
            return writer.table([INDICES], constant, name)
        if kind in (rasp.Map, rasp.SequenceMap, rasp.LinearSequenceMap):
            return self._map(node, args, name, step)
        if kind is rasp.SelectorWidth:
            return writer.add("count", selection.emit(writer, args[0]), None, name)
        if kind not in (rasp.Aggregate, rasp.First, rasp.Last):
            raise _unsupported(node)
        op = "average" if kind is rasp.Aggregate and rasp.is_numerical(node) else kind.default_name
        operand = writer.as_number(args[1]) if op == "average" else writer.coded(args[1])
        if (
            op == "average"
            and not sets.is_numeric(operand)
            and all(np.isnan(sets.numbers(operand)))
        ):
            raise EpsformerError(f"step {step} is a numerical Aggregate of no numbers")
        default = Default(op, _constant(node.default))
        return writer.add(op, [operand, *selection.emit(writer, args[0])], default, name)

    def _map(self, node: Any, args: list[int], name: str | None, step: str) -> int:
        writer, sets = self.writer, self.sets
        real = any(sets.op(arg) in REALS for arg in args) and all(map(sets.is_numeric, args))
        if real and kind_of(node) is rasp.LinearSequenceMap and not self._related(*args):
            factors = number(plain(node.fst_fac)), number(plain(node.snd_fac))
            if not np.isnan(factors).any():
                return self._linear(args, Linear(factors, 0.0), name)
        try:
            return writer.table(args, tabulate(step, node.f, *map(sets.values, args)), name)
        except limits.TooLarge:
            linear = as_linear(node.f, list(map(sets.span, args))) if real else None
            if linear is None or (len(set(args)) == 2 and self._related(*args)):
                raise
            if len(args) == 2 and args[0] == args[1]:
                args, linear = args[:1], Linear((sum(linear.factors),), linear.constant)
            return self._linear(args, linear, name)

    def _related(self, x: int, y: int) -> bool:
        """Whether both are unnamed maps of one step."""
        roots = (
            a if self.sets.op(a) in REALS else self.sets.origin(a, named=False)[0] for a in (x, y)
        )
        return len(set(roots)) == 1

    def _linear(self, args: list[int], linear: Linear, name: str | None) -> int:
        return self.writer.add("linear", list(map(self.writer.as_number, args)), linear, name)


def _constant(value: Any) -> Value:
    if is_nan(value := plain(value)):
        raise EpsformerError("a default or a fill must not be NaN")
    return value


def _unsupported(node: Any) -> EpsformerError:
    return EpsformerError(
        f"{type(node).__name__} cannot be compiled; write it as a Map or a Select of indices"
    )

"""Collects steps without repeats, and puts them in an order that depends on their meaning alone.

While it records, a step is named by the SHA-256 digest of its definition. So formulas that differ
only in the order of terms or factors, or in where a constant factor stands, give one program.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.curve import ROOT
from epsformer.program.form import Form
from epsformer.program.steps import OWN, SHARED, UNLIMITED, Limits, Program, Step

MAX_STEPS = 20_000
MAX_TERMS = 400_000  # in all the steps' forms together
MAX_POSITIONS = 2**20  # entries of the positional encoding that one operation needs
LONGEST_SUM = 8  # computed terms that are held at once
ACROSS_TOKENS = ("mean", "top", "pick")


def signature(form: Form) -> str:
    return repr((sorted(form.terms.items()), form.constant))


class Recorder:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.source = 0  # the graph node being lowered
        self.steps: dict[str, Step] = {}
        self.guarded: list[str] = []  # steps that must be defined, needed or not
        self._height: dict[str, int] = {}
        self._whole: dict[str, tuple[Form, ...]] = {}  # arguments before long sums were split
        self._facts: dict[str, Limits] = {}
        self._terms = 0

    def record(self, op: str, *args: Form, detail: Any = None) -> Form:
        """The step ``op`` of ``args``."""
        short = tuple(map(self._shorten, args))
        name = self._name(op, short, detail)
        if name not in self.steps:
            self._terms += sum(len(form.terms) for form in args)
            if len(self.steps) >= MAX_STEPS or self._terms > MAX_TERMS:
                raise EpsformerError(
                    f"the function is too large for a circuit: the limit is {MAX_STEPS:,} "
                    f"operations a token, on {MAX_TERMS:,} terms in all. Sorting tokens and "
                    "working on pairs of them repeat operations for each token"
                )
            uniform = op in ACROSS_TOKENS or (bool(args) and all(map(self.uniform, args)))
            step = self.steps[name] = Step(
                op, short, detail, self.source, SHARED if uniform else OWN
            )
            self._height[name] = 1 + max((self._height[v] for v in step.operands), default=0)
            self._whole[name] = args
        elif not self.steps[name].source:  # so far only the condition has needed it
            self.steps[name] = replace(self.steps[name], source=self.source if args else 0)
        return Form.of(name)

    def require_positions(self, count: int) -> None:
        """Refuse before the work, if ``count`` tokens are too many to tell apart."""
        if count * self.graph.tokens > MAX_POSITIONS:
            raise EpsformerError(
                f"the function is too large for a circuit: it handles {count:,} of its "
                f"{self.graph.tokens:,} tokens one by one, and those two numbers may multiply to "
                f"at most {MAX_POSITIONS:,}"
            )

    def find(self, op: str, *args: Form) -> Form | None:
        """The step ``op`` of ``args``, if it has been recorded."""
        name = self._name(op, tuple(map(self._shorten, args)), None)
        return Form.of(name) if name in self.steps else None

    def uniform(self, form: Form) -> bool:
        """Whether ``form`` is the same for every token."""
        return all(self.steps[variable].uniform for variable in form.terms)

    def single(self, form: Form) -> tuple[Q, Step] | None:
        """c and s, if ``form`` is c times the one step s."""
        if len(form.terms) != 1 or form.constant != 0:
            return None
        [(variable, coefficient)] = form.terms.items()
        return coefficient, self.steps[variable]

    def normalise(self, form: Form) -> tuple[Q, Form]:
        """c and form / c, for the c that makes the leading coefficient 1."""
        lead = min(form.terms, key=lambda v: (-abs(form.terms[v]), self._height[v], v))
        return form.terms[lead], form.scaled(ONE / form.terms[lead])

    def know(self, form: Form) -> None:
        """Note that ``form`` is at least 0 for every token, everywhere on K."""
        if len(form.terms) == 1:
            [(name, scale)] = form.terms.items()
            if scale < 0 and self.steps[name].detail == ROOT:  # sqrt(t) <= c, so t <= c²
                self._note((-self._whole[name][0]).shifted((form.constant / scale) ** 2))
        self._note(form)

    def _note(self, form: Form) -> None:
        if not form.terms:
            return
        scale, unit = self.normalise(form)
        key, limit = signature(unit.linear), -unit.constant
        lo, hi = self._facts.get(key, UNLIMITED)
        if scale > 0:
            self._facts[key] = (limit if lo is None else max(lo, limit), hi)
        else:
            self._facts[key] = (lo, limit if hi is None else min(hi, limit))

    def finish(self, outputs: Sequence[Form]) -> Program:
        """The steps that ``outputs`` need, each shortly before its first use."""
        outputs = [self._shorten(form) for form in outputs]
        order: dict[str, int] = {}
        for form in outputs:
            self._visit(list(form.terms), order)
        self._pair_twins(order)
        live = len(order)
        self._visit(self.guarded, order)

        def renamed(form: Form) -> Form:
            return Form(dict(sorted((order[v], c) for v, c in form.terms.items())), form.constant)

        steps = tuple(
            replace(
                self.steps[name],
                args=tuple(map(renamed, self.steps[name].args)),
                arg_limits=tuple(map(self._limits, self._whole[name])),
                limits=self._limits(Form.of(name)),
                clearance=self._clearance(name),
            )
            for name in order
        )
        return Program(
            tokens=self.graph.tokens,
            steps=steps,
            live=live,
            needed=len(steps),
            outputs=tuple(map(renamed, outputs)),
            graph=self.graph,
        )

    @staticmethod
    def _name(op: str, args: Sequence[Form], detail: Any) -> str:
        definition = repr((op, detail, [signature(form) for form in args]))
        return hashlib.sha256(definition.encode()).hexdigest()

    def _shorten(self, form: Form) -> Form:
        """``form``, with all but its last few computed terms gathered in a chain of sums."""
        computed = sorted(v for v in form.terms if self.steps[v].args)
        if len(computed) <= LONGEST_SUM:
            return form
        head = Form()
        while len(computed) >= LONGEST_SUM:
            group = [computed.pop() for _ in range(LONGEST_SUM - 1)]
            head = self.record("sum", head + Form({v: form.terms[v] for v in group}))
        rest = {v: c for v, c in form.terms.items() if v in computed or not self.steps[v].args}
        return head + Form(rest, form.constant)

    def _limits(self, form: Form) -> Limits:
        if not form.terms or not self._facts:
            return UNLIMITED
        scale, unit = self.normalise(form)
        ends = self._facts.get(signature(unit.linear), UNLIMITED)
        lo, hi = (None if end is None else scale * end + form.constant for end in ends)
        return (lo, hi) if scale > 0 else (hi, lo)

    def _clearance(self, name: str) -> Q:
        """How far from 0 the facts keep a curve's argument, on either side."""
        if self.steps[name].op != "curve" or not self._whole[name][0].terms or not self._facts:
            return ZERO
        scale, unit = self.normalise(self._whole[name][0])
        least = self._limits(self.find("abs", unit) or Form())[0]
        return ZERO if least is None else max(least * abs(scale), ZERO)

    def _visit(self, roots: list[str], order: dict[str, int]) -> None:
        """Depth first, the deepest operand first: that keeps few values waiting."""

        def ranked(names: list[str]) -> list[str]:
            return sorted((v for v in names if v not in order), key=lambda v: (self._height[v], v))

        stack = ranked(roots)
        while stack:
            if waiting := ranked(self.steps[stack[-1]].operands):
                stack += waiting
            else:
                order.setdefault(stack.pop(), len(order))

    def _pair_twins(self, order: dict[str, int]) -> None:
        """Put the min and the max of a pair side by side, so that they can share a ReLU."""
        paired: dict[str, int] = {}
        for name in order:
            paired.setdefault(name, len(paired))
            step = self.steps[name]
            if step.op in ("max", "min"):
                twin = self._name("min" if step.op == "max" else "max", step.args, None)
                if twin in order:
                    paired.setdefault(twin, len(paired))
        order.clear()
        order.update(paired)

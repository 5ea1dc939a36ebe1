"""Collects steps without repeats, and puts them in an order that depends on their meaning alone.

While it records, a step is named by the SHA-256 digest of its definition. So formulas that differ
only in the order of terms or factors, or in where a constant factor stands, give one program.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

from epsformer.errors import EpsformerError
from epsformer.formula.graph import Graph
from epsformer.numeric.rational import ONE, ZERO, Q
from epsformer.program.curve import ROOT
from epsformer.program.facts import Facts
from epsformer.program.form import Form
from epsformer.program.steps import OTHER, OWN, PAIR, POINTWISE, SHARED, Program, Step
from epsformer.program.storage import spelled

MAX_STEPS = 20_000
MAX_TERMS = 400_000  # in all the steps' forms together
MAX_POSITIONS = 2**20  # entries of the positional encoding that one operation needs

_KINDS = {"other": OTHER, "pattern": PAIR, **dict.fromkeys(("mean", "top", "pick", "prod"), SHARED)}


class TooLarge(EpsformerError):
    """A program passes one of its limits."""


class Recorder:
    def __init__(self, tokens: int, graph: Graph | None = None) -> None:
        self.tokens, self.graph = tokens, graph
        self.source = 0  # the graph node being read
        self.longest = 0  # if not 0: the most computed terms that a new step may read at once
        self.steps: dict[str, Step] = {}
        self.guarded: dict[str, None] = {}  # steps that must be defined, needed or not
        self.names: list[tuple[str, Form]] = []  # of several for one text, the last that is needed
        self.equal: list[tuple[Form, Form]] = []  # what rules have replaced, for names to follow
        self._assumed: list[Form] = []
        self._height: dict[str, int] = {}
        self._whole: dict[str, tuple[Form, ...]] = {}  # arguments before long sums were split
        self._facts = Facts(self.normalise, self.signature)
        self._terms = 0

    def record(self, op: str, *args: Form, detail: Any = None) -> Form:
        """The step ``op`` of ``args``."""
        short = tuple(map(self.shorten, args))
        name = self._name(op, short, detail)
        if name not in self.steps:
            self._terms += sum(len(form.terms) for form in args)
            if len(self.steps) >= MAX_STEPS or self._terms > MAX_TERMS:
                raise TooLarge(
                    f"the function is too large for a circuit: the limit is {MAX_STEPS:,} "
                    f"operations a token, on {MAX_TERMS:,} terms in all. Sorting tokens and "
                    "working on pairs of them repeat operations for each token"
                )
            kind = self.kind(*args) if op in POINTWISE else _KINDS.get(op, OWN)
            step = self.steps[name] = Step(op, short, detail, self.source, kind)
            self._height[name] = 1 + max((self._height[v] for v in step.operands), default=0)
            self._whole[name] = args
        elif not self.steps[name].source:  # so far only the condition has needed it
            self.steps[name] = replace(self.steps[name], source=self.source if args else 0)
        return Form.of(name)

    def signature(self, form: Form) -> str:
        """Text that equal forms share, and no others."""
        terms = (f"{spelled(form.terms[name])}*{name}" for name in sorted(form.terms))
        return " ".join([*terms, spelled(form.constant)])

    def require_positions(self, count: int) -> None:
        """Refuse before the work, if ``count`` tokens are too many to tell apart."""
        if count * self.tokens > MAX_POSITIONS:
            raise TooLarge(
                f"the function is too large for a circuit: it handles {count:,} of its "
                f"{self.tokens:,} tokens one by one, and those two numbers may multiply to "
                f"at most {MAX_POSITIONS:,}"
            )

    def find(self, op: str, *args: Form) -> Form | None:
        """The step ``op`` of ``args``, if it has been recorded."""
        name = self._name(op, tuple(map(self.shorten, args)), None)
        return Form.of(name) if name in self.steps else None

    def kind(self, *forms: Form) -> int:
        """The tokens that any of ``forms`` depends on."""
        return reduce(or_, (self.steps[v].kind for form in forms for v in form.terms), SHARED)

    def part(self, form: Form, kind: int) -> Form:
        """The terms of that kind. The constant is shared."""
        terms = {v: c for v, c in form.terms.items() if self.steps[v].kind == kind}
        return Form(terms, form.constant) if kind == SHARED else Form(terms)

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
                self._facts.note((-self._whole[name][0]).shifted((form.constant / scale) ** 2))
        self._facts.note(form)

    def assume(self, form: Form) -> None:
        """`know` it, and keep that in the program for whatever rewrites it."""
        self.know(form)
        self._assumed.append(form)

    def cone(self, forms: Iterable[Form], ops: Sequence[str] | None = None) -> list[str]:
        """The steps behind ``forms``, each after its operands. Only ``ops`` are looked behind."""
        found: dict[str, None] = {}
        waiting = [name for form in forms for name in form.terms]
        while waiting:
            if (name := waiting.pop()) not in found:
                found[name] = None
                waiting += self.steps[name].operands * (ops is None or self.steps[name].op in ops)
        return sorted(found, key=lambda name: (self._height[name], name))

    def discharge(self, form: Form, ops: Sequence[str] | None = None) -> None:
        """The caller answers for the cone of ``form`` being defined wherever it has to be."""
        for name in self.cone([form], ops):
            self.guarded.pop(name, None)

    def finish(self, outputs: Sequence[Form]) -> Program:
        """The steps that ``outputs`` need, each shortly before its first use."""
        outputs = [self.shorten(form) for form in outputs]
        order: dict[str, int] = {}
        for form in outputs:
            self._visit(list(form.terms), order)
        self._pair_twins(order)
        live = len(order)
        names = {text: a for text, a in self.names if a.terms and a.terms.keys() <= order.keys()}
        guards = [name for name in self.guarded if name not in order]
        for name in [name for name in guards if self.steps[name].kind == PAIR]:
            self.source = self.steps[name].source
            guards += self.record("total", Form.of(name)).terms  # so that it gets unrolled
        self._visit(guards, order)
        needed = len(order)
        self._visit([name for fact in self._assumed for name in fact.terms], order)

        def renamed(form: Form) -> Form:
            return Form(dict(sorted((order[v], c) for v, c in form.terms.items())), form.constant)

        steps = tuple(
            replace(
                self.steps[name],
                args=tuple(map(renamed, self.steps[name].args)),
                arg_limits=tuple(map(self._facts.limits, self._whole[name])),
                limits=self._facts.limits(Form.of(name)),
                clearance=self._clearance(name),
            )
            for name in order
        )
        return Program(
            tokens=self.tokens,
            steps=steps,
            live=live,
            needed=needed,
            outputs=tuple(map(renamed, outputs)),
            graph=self.graph,
            facts=tuple(renamed(fact) for fact in self._assumed if fact.terms),
            names=tuple((text, renamed(form)) for text, form in names.items()),
        )

    def _name(self, op: str, args: Sequence[Form], detail: Any) -> str:
        details = "" if detail is None else json.dumps(spelled(detail), sort_keys=True)
        definition = "\n".join([op, details, *map(self.signature, args)])
        return hashlib.sha256(definition.encode()).hexdigest()

    def shorten(self, form: Form) -> Form:
        """``form``, with all but its last few computed terms gathered in a chain of sums."""
        if not 0 < self.longest < len(form.terms):
            return form
        computed = sorted(v for v in form.terms if self.steps[v].args)
        if len(computed) <= self.longest:
            return form
        head = Form()
        while len(computed) >= self.longest:
            group = [computed.pop() for _ in range(self.longest - 1)]
            head = self.record("sum", head + Form({v: form.terms[v] for v in group}))
        rest = {v: c for v, c in form.terms.items() if v in computed or not self.steps[v].args}
        return head + Form(rest, form.constant)

    def _clearance(self, name: str) -> Q:
        """How far from 0 the facts keep a curve's argument, on either side."""
        if self.steps[name].op != "curve" or not self._whole[name][0].terms or not self._facts:
            return ZERO
        scale, unit = self.normalise(self._whole[name][0])
        least = self._facts.limits(self.find("abs", unit) or Form())[0]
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

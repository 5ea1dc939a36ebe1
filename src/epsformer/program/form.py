"""Affine forms with exact coefficients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from epsformer.numeric.rational import ONE, ZERO, Q


@dataclass(frozen=True, slots=True)
class Form:
    """``constant`` + Σ coefficient · variable. A variable is any hashable name; no term is 0.

    >>> (Form.of("a") + Form.of("b").scaled(Q(2)) - Form.of("a")).terms
    {'b': 2}
    """

    terms: Mapping[Any, Q] = field(default_factory=dict)
    constant: Q = ZERO

    @staticmethod
    def of(variable: Any) -> "Form":
        return Form({variable: ONE})

    @staticmethod
    def combine(parts: Iterable[tuple[Q, "Form"]], constant: Q = ZERO) -> "Form":
        """``constant`` + Σ factor · form."""
        terms: dict[Any, Q] = {}
        for factor, form in parts:
            constant = constant + factor * form.constant
            for variable, coefficient in form.terms.items():
                terms[variable] = terms.get(variable, ZERO) + factor * coefficient
        return Form({v: c for v, c in terms.items() if c != 0}, constant)

    @property
    def linear(self) -> "Form":
        """The form without its constant."""
        return Form(self.terms)

    def __add__(self, other: "Form") -> "Form":
        terms = dict(self.terms)
        for variable, coefficient in other.terms.items():
            terms[variable] = terms.get(variable, ZERO) + coefficient
            if terms[variable] == 0:
                del terms[variable]
        return Form(terms, self.constant + other.constant)

    def __neg__(self) -> "Form":
        return self.scaled(-ONE)

    def __sub__(self, other: "Form") -> "Form":
        return self + -other

    def scaled(self, factor: Q) -> "Form":
        if factor == 0:
            return Form()
        return Form({v: c * factor for v, c in self.terms.items()}, self.constant * factor)

    def shifted(self, offset: Q) -> "Form":
        return Form(self.terms, self.constant + offset)

    def substituted(self, forms: Mapping[Any, "Form"]) -> "Form":
        """The form with each variable replaced by its entry of ``forms``."""
        return Form.combine(((c, forms[v]) for v, c in self.terms.items()), self.constant)

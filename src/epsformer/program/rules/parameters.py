"""Rational numbers, names and forms as a rule's JSON parameters. They may come from a file."""

import re
from typing import Any

from epsformer.numeric.rational import Q
from epsformer.program.form import Form
from epsformer.program.rewrite import Site


def read_list(site: Site, value: Any, length: int | None = None) -> list[Any]:
    fits = isinstance(value, list | tuple) and length in (None, len(value))
    site.require(fits, "a parameter is a list of the right length")
    return list(value)


def read_index(site: Site, value: Any, count: int) -> int:
    site.require(type(value) is int and 0 <= value < count, f"a parameter is below {count}")
    return int(value)


def read_names(site: Site, value: Any) -> list[str]:
    names = read_list(site, value)
    known = all(type(name) is str and name in site.algebra.steps for name in names)
    site.require(known, "a parameter names earlier steps")
    return names


def read_rational(site: Site, value: Any) -> Q:
    plain = type(value) is str and re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", value)
    site.require(plain, "a parameter is a fraction")
    return Q(value)


def read_form(site: Site, value: Any) -> Form:
    """From what `form_parameter` gives. It is no constant."""
    pairs = [read_list(site, pair, 2) for pair in read_list(site, value)[1:]]
    names = read_names(site, [name for name, _ in pairs])
    terms = dict(zip(names, (read_rational(site, c) for _, c in pairs), strict=True))
    site.require(terms and all(c != 0 for c in terms.values()), "a form has terms")
    return Form(terms, read_rational(site, value[0]))


def form_parameter(form: Form) -> list[Any]:
    return [str(form.constant), *([name, str(form.terms[name])] for name in sorted(form.terms))]

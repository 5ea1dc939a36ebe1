"""Where a circuit's stream holds an affine form of steps, what wrote it, and how to change it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from epsformer.check.circuit import Findings
from epsformer.check.circuit.machine import Atom
from epsformer.interpret.variable import Array, Patch
from epsformer.numeric.rational import ORIGIN, nearest
from epsformer.program.form import Form
from epsformer.program.steps import Program

_EXACT = 1e-9  # a smaller relative residual is rounding


def time_of(form: Form) -> int:
    """When the last of a form's atoms is written."""
    return max((time for _, time in form.terms), default=-1)


def direction(form: Form) -> frozenset[Any]:
    """Equal for forms that differ only by a factor and a constant."""
    first = form.terms[min(form.terms)] if form.terms else 1
    return frozenset((variable, c / first) for variable, c in form.terms.items())


class Holdings:
    def __init__(self, program: Program, found: Findings) -> None:
        self._program, self._found, self._machine = program, found, found.machine
        self._forms = {step: finding.value.form for step, finding in enumerate(found.steps)}
        self._times = {step: time_of(form) for step, form in self._forms.items()}
        self._first: dict[Atom, int] = {}  # the first step that each atom is part of
        for step, form in self._forms.items():
            for atom in form.terms:
                self._first.setdefault(atom, step)
        self._outputs = [
            (form, finding.value.form)
            for form, finding in zip(program.outputs, found.outputs, strict=True)
        ]
        # Each atom's readers: a form of steps, and when the work that reads it ends.
        reads = [(a, self._times[k]) for k in self._forms for a in program.steps[k].args]
        self._readers: dict[Atom, list[tuple[Form, int]]] = defaultdict(list)
        for form, end in reads + [
            (form, 2 * self._machine.weights.depth) for form in program.outputs
        ]:
            for atom in {atom for step in form.terms for atom in self._forms[step].terms}:
                self._readers[atom].append((form, end))

    def place(self, lanes: Sequence[Form]) -> list[Form]:
        """Forms of atoms that hold all the lanes at one time. Empty if there are none."""
        forms = [lane.substituted(self._forms) for lane in lanes]
        if not all(form.terms for form in forms):
            return []
        if not self._together(forms):  # an output may have replaced a row that a lane needs
            forms = [self._as_output(lane) or f for lane, f in zip(lanes, forms, strict=True)]
        return forms if self._together(forms) else []

    def is_fresh(self, forms: Sequence[Form], time: int) -> bool:
        """Whether all the rows of ``forms`` held 0 until ``time``."""
        rows = {row for form in forms for row, _ in form.terms}
        return all(self._machine.span(self._machine.atom(row, time)) == ORIGIN for row in rows)

    def vectors(self, forms: Sequence[Form]) -> Array:
        """(k, D): the weights that read forms of atoms."""
        vectors = np.zeros((len(forms), self._machine.weights.width))
        for vector, form in zip(vectors, forms, strict=True):
            for (row, _), c in form.terms.items():
                vector[row] = nearest(c)
        return vectors

    def makers(self, steps: Iterable[int]) -> tuple[str, ...]:
        """The nodes that compute ``steps`` from their arguments, in the order in which they run."""
        nodes: set[tuple[int, int]] = set()
        for step in steps:
            given = {atom for arg in self._found.steps[step].args for atom in arg.form.terms}
            waiting = [atom for atom in self._forms[step].terms if atom not in given]
            seen = given | set(waiting)
            while waiting:
                row, time = waiting.pop()
                for head, rows in self._writers(row, time):
                    nodes.add((time, head))
                    for atom in {self._machine.atom(r, time) for r in (row, *rows)} - seen:
                        seen.add(atom)
                        scratch = atom[1] >= 0 and self._first.get(atom, step) == step
                        if scratch and self._machine.span(atom) != ORIGIN:
                            waiting.append(atom)
        return tuple(
            "input" if time < 0 else f"m{time // 2}" if time % 2 else f"a{time // 2}.h{head}"
            for time, head in sorted(nodes)
        )

    def patches(self, lanes: Sequence[Form]) -> tuple[Patch, ...]:
        """Each lane is changed as soon as it is there, before anything has read it."""
        groups = defaultdict(list)
        for lane in lanes:
            [form] = self.place([lane])
            groups[time_of(form)].append((lane, form))
        return tuple(self._patch(time, *zip(*groups[time], strict=True)) for time in sorted(groups))

    def _patch(self, time: int, lanes: Sequence[Form], forms: Sequence[Form]) -> Patch:
        """A later reader of the same rows should move with the lanes if it is made of them.

        Any other should stay as it is. That can be impossible, so a swap's result is checked.
        """
        steps = sorted({step for lane in lanes for step in lane.terms})
        atoms = sorted({atom for form in forms for atom in form.terms})
        own = _matrix(lanes, steps)
        inverse = np.linalg.pinv(own)

        def response(reads: Sequence[Form]) -> Array:
            met = _matrix(reads, steps)
            shares = met @ inverse
            return shares * _agree(shares @ own, met)[:, None]

        later = {id(f): f for atom in atoms for f, end in self._readers[atom] if end > time}
        settled = [
            Form({k: c for k, c in form.terms.items() if self._times[k] <= time})
            for form in later.values()
        ]
        reads = _matrix([*forms, *(form.substituted(self._forms) for form in settled)], atoms)
        wanted = np.vstack([own @ inverse, response(settled)])
        solution = np.linalg.pinv(reads) @ wanted
        if not _agree((reads @ solution).reshape(1, -1), wanted.reshape(1, -1))[0]:
            solution = np.linalg.pinv(reads[: len(forms)])
        writes = np.zeros((len(lanes), self._machine.weights.width))
        writes[:, [row for row, _ in atoms]] = solution.T
        for row, (output, held) in enumerate(self._outputs):
            if 0 <= time_of(held) <= time:  # it was written along with its terms
                writes[:, row] = response([output])[0]
        return Patch(time, self.vectors(forms), writes)

    def _together(self, forms: Sequence[Form]) -> bool:
        after = max(map(time_of, forms), default=-1) + 1
        return all(self._machine.atom(a[0], after) == a for form in forms for a in form.terms)

    def _as_output(self, lane: Form) -> Form | None:
        step = next(iter(lane.terms))
        for output, held in self._outputs:
            if direction(output) == direction(lane):
                scale = lane.terms[step] / output.terms[step]
                return held.shifted(-output.constant).scaled(scale).shifted(lane.constant)
        return None

    def _writers(self, row: int, time: int) -> Iterator[tuple[int, list[int]]]:
        """Each node that writes an atom, as a head's number or -1, and the rows read for it."""
        w = self._machine.weights
        if time < 0:
            yield -1, []
        elif time % 2:
            reads = w.w_1[time // 2][w.w_2[time // 2, row] != 0]
            yield -1, np.flatnonzero(reads.any(axis=0)).tolist()
        else:
            layer = self._machine.layers[time // 2]
            for channel in np.flatnonzero(w.w_o[layer, :, row]).tolist():
                yield channel // w.head_size, np.flatnonzero(w.w_v[layer, channel]).tolist()


def _matrix(forms: Sequence[Form], variables: Sequence[Any]) -> Array:
    entries = [[nearest(f.terms[v]) if v in f.terms else 0.0 for v in variables] for f in forms]
    return np.array(entries).reshape(len(forms), len(variables))


def _agree(a: Array, b: Array) -> Array:
    """Row by row."""
    return np.abs(a - b).max(axis=1) <= _EXACT * np.abs(b).max(axis=1)

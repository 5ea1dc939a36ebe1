"""An interrupted tabulation resumes, and a checkpoint never lends values to another function."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.constructions.tabulate import Tabulator
from epsformer.constructions.tabulate.calls import CHUNK_SECONDS, BlackBox
from epsformer.constructions.tabulate.checkpoint import RECHECKED
from epsformer.errors import EpsformerWarning
from epsformer.problem import Job, Problem
from tests.compact.black_boxes import branching, branching_batch

POINTS = np.random.default_rng(0).random((200, 2, 1))


class Counted:
    """`branching` times a factor, until it has been called ``limit`` times."""

    def __init__(self, limit=np.inf, stop=KeyboardInterrupt, factor=1):
        self.limit, self.stop, self.factor = limit, stop, factor
        self.calls, self.lock = 0, threading.Lock()

    def __call__(self, x):
        with self.lock:
            if self.calls >= self.limit:
                raise self.stop
            self.calls += 1
        return self.factor * branching(x)


def tabulate(function, path, name="f", outputs=1, **more):
    box = dict(lo=np.zeros((2, 1)), hi=np.ones((2, 1)), tokens=2, features=1, outputs=outputs)
    problem = Problem(method="compact", norm=2.0, positions=True, name=name, **box)
    return Tabulator(problem, Job(function=function, checkpoint=path, **more))(POINTS)


@pytest.mark.parametrize("pool", [nullcontext, lambda: ThreadPoolExecutor(3)])
@pytest.mark.parametrize(
    ("stop", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, EpsformerError)]
)
def test_no_finished_evaluation_is_lost(pool, stop, raised, tmp_path):
    with pool() as executor, pytest.raises(raised):
        tabulate(Counted(77, stop), tmp_path / "values", executor=executor)
    resumed = Counted()
    assert (tabulate(resumed, tmp_path / "values") == branching_batch(POINTS)).all()
    assert 0 < resumed.calls - (len(POINTS) - 77) <= RECHECKED


def test_torn_and_damaged_records_are_computed_again(tmp_path):
    path = tmp_path / "values"
    tabulate(Counted(), path)
    content = bytearray(path.read_bytes()[:-5])
    content[-200] ^= 1
    path.write_bytes(content)
    for lost in (2, 0):
        resumed = Counted()
        assert (tabulate(resumed, path) == branching_batch(POINTS)).all()
        assert 0 < resumed.calls - lost <= RECHECKED


@pytest.mark.parametrize(
    ("function", "other"),
    [(Counted(factor=2), {}), (Counted(), {"name": "g"}), (Counted(), {"outputs": 2})],
)
def test_another_functions_checkpoint_is_refused_and_kept(function, other, tmp_path):
    path = tmp_path / "values"
    tabulate(Counted(), path)
    before = path.read_bytes()
    with pytest.raises(EpsformerError, match="belongs to another function"):
        tabulate(function, path, **other)
    assert path.read_bytes() == before


def scaled_bump(height):
    """0 on all but a few of the points."""
    return lambda x: height * np.maximum(x - 0.99, 0)


def test_a_change_of_scale_is_noticed_though_most_values_are_zero(tmp_path):
    tabulate(scaled_bump(1), tmp_path / "values")
    with pytest.raises(EpsformerError, match="belongs to another function"):
        tabulate(scaled_bump(2), tmp_path / "values")


def test_an_edit_that_changes_part_of_the_domain_is_refused(tmp_path):
    def edited(x):
        return branching(x) + (0.3 < x[0, 0] < 0.4)

    tabulate(branching, tmp_path / "values")
    with pytest.raises(EpsformerError, match="belongs to another function"):
        tabulate(edited, tmp_path / "values")


def test_float32_rounding_is_not_another_function(tmp_path):
    saved = tabulate(Counted(), tmp_path / "values")
    assert (tabulate(Counted(factor=1 + 2.0**-23), tmp_path / "values") == saved).all()


def slow_in_places(x):
    time.sleep(1.1 * CHUNK_SECONDS * (x[0, 0] > 0.97))
    return branching(x)


def test_a_slow_call_ends_its_chunk_so_that_no_worker_sits_on_finished_values(tmp_path):
    outcome = BlackBox(slow_in_places, (2, 1), batched=False).run(POINTS)
    assert 0 < len(outcome.values) <= (POINTS[:, 0, 0] > 0.97).argmax() + 1
    with ThreadPoolExecutor(3) as executor:
        values = tabulate(slow_in_places, tmp_path / "values", executor=executor)
    assert (values == branching_batch(POINTS)).all()


def test_an_edited_function_is_pointed_out(tmp_path):
    def edited(x):
        return branching(x)

    tabulate(branching, tmp_path / "values")
    with pytest.warns(EpsformerWarning, match="was edited"):
        tabulate(edited, tmp_path / "values")


@pytest.mark.parametrize("content", [b"my thesis\n", b"\xff\x00", b"[1]\n", b"[" * 70_000])
def test_a_foreign_file_is_refused_and_kept(content, tmp_path):
    (tmp_path / "notes").write_bytes(content)
    with pytest.raises(EpsformerError, match="not a checkpoint"):
        tabulate(Counted(), tmp_path / "notes")
    assert (tmp_path / "notes").read_bytes() == content


def test_a_resumed_compile_gives_the_same_weights(tmp_path):
    request = dict(tokens=2, domain=(0, 1), eps=0.15, lipschitz=3)
    whole, resumed = Counted(), Counted()
    expected = epsformer.compile(whole, **request)
    with pytest.raises(KeyboardInterrupt):
        epsformer.compile(Counted(100), checkpoint=tmp_path / "values", **request)
    model = epsformer.compile(resumed, checkpoint=tmp_path / "values", **request)
    assert (model.data.weights.w_2 == expected.data.weights.w_2).all()
    assert resumed.calls <= whole.calls - 99 + RECHECKED

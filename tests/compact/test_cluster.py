"""Black boxes on a real Dask cluster, which runs on this machine."""

import logging
import time

import numpy as np
import pytest

import epsformer
from epsformer import EpsformerError
from epsformer.constructions.tabulate import Tabulator
from epsformer.constructions.tabulate.checkpoint import RECHECKED
from epsformer.problem import Job, Problem
from tests.compact.black_boxes import Licensed, branching, branching_batch, failing

POINTS = np.linspace(0.5, 0.9, 24).reshape(-1, 1, 1)
PROBLEM = Problem(
    method="compact", norm=2.0, positions=True, tokens=1, features=1, outputs=1,
    lo=np.zeros((1, 1)), hi=np.ones((1, 1)),
)  # fmt: skip


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = dict(n_workers=1, threads_per_worker=3, host="127.0.0.1", processes=True)
    quiet = dict(dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})
    with (
        distributed.LocalCluster(**options, **quiet) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def tabulate(function, **job):
    return Tabulator(PROBLEM, Job(function=function, **job))(POINTS)


def test_a_cluster_changes_nothing(client):
    request = dict(tokens=2, domain=(0, 1), mesh=6, lipschitz=3)
    alone = epsformer.compile(branching, **request).weights.w_2
    request["executor"] = client.get_executor()
    assert (epsformer.compile(branching, **request).weights.w_2 == alone).all()
    assert (epsformer.compile(branching_batch, batched=True, **request).weights.w_2 == alone).all()
    with pytest.raises(EpsformerError, match=r"too large, at x = \[\[0\.[789]"):
        epsformer.compile(failing, **request)


def test_a_rerun_does_not_replay_a_failure_whose_cause_is_gone(client, tmp_path):
    function, executor = Licensed(tmp_path), client.get_executor()
    function.deny(1)
    with pytest.raises(EpsformerError, match="no licence") as kept:  # it holds on to the futures
        tabulate(function, executor=executor)
    assert np.allclose(tabulate(function, executor=executor), np.sin(POINTS))
    assert "at x = [[0.7" in str(kept.value) or "at x = [[0.8" in str(kept.value)


def test_retries_see_the_functions_exception(client, tmp_path):
    function = Licensed(tmp_path)
    function.deny(2)
    assert np.allclose(tabulate(function, executor=client.get_executor(retries=2)), np.sin(POINTS))
    assert not list(tmp_path.glob("denial*"))


def test_a_failure_loses_no_running_chunk_and_logs_no_error(client, tmp_path, caplog):
    function, path = Licensed(tmp_path, seconds=0.06), tmp_path / "values"
    function.deny(1)
    with caplog.at_level(logging.ERROR):
        with pytest.raises(EpsformerError, match="no licence"):
            tabulate(function, executor=client.get_executor(), checkpoint=path)
        finished = function.calls
        time.sleep(0.2)
    assert function.calls == finished < len(POINTS) and not caplog.records
    assert np.allclose(tabulate(Licensed(tmp_path), checkpoint=path), np.sin(POINTS))
    assert function.calls <= len(POINTS) + RECHECKED


def test_a_fit_is_the_same_on_a_cluster(client, tmp_path):
    function, request = Licensed(tmp_path), dict(tokens=1, domain=(0, 1), eps=1e-6, method="fit")
    alone = epsformer.compile(function, **request)
    function.deny(1)
    model = epsformer.compile(function, executor=client.get_executor(retries=1), **request)
    assert (model.weights.w_2 == alone.weights.w_2).all() and model.certificate == alone.certificate

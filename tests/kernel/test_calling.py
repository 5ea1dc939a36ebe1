"""Arguments, threads, processes, interrupts and the cache."""

import _thread
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from epsformer.errors import EpsformerError
from epsformer.runtime import reference
from epsformer.runtime.kernel import Kernel, lower
from tests.kernel.cases import CASES, ladder, random_input, random_weights

WEIGHTS = random_weights()


@pytest.mark.parametrize("name", ["sparse", "groups of units", "any sizes, causal"])
def test_a_sample_has_the_same_bits_in_any_batch_on_any_threads(name):
    weights = CASES[name]("float64")
    x = random_input(weights, 3001)
    y = Kernel(weights, threads=1)(x, 2)
    assert Kernel(weights, threads=3)(x, 2).tobytes() == y.tobytes()
    kernel = Kernel(weights)
    for part in [slice(0, 1), slice(7, 10), slice(1000, 1100), slice(3000, None)]:
        assert kernel(x[part], 2).tobytes() == y[part].tobytes()


def test_lowering_in_chunks_changes_nothing(monkeypatch):
    weights = CASES["sparse"]("float64")
    x = random_input(weights, 5)
    whole = Kernel(weights)(x, 2)
    monkeypatch.setattr(lower, "CHUNK", 7 * weights.width)
    assert Kernel(weights)(x, 2).tobytes() == whole.tobytes()


def test_an_empty_batch():
    assert Kernel(WEIGHTS)(np.empty((0, 5, 2)), 3).shape == (0, 5, 3)


def test_any_layout_and_type_of_input():
    x = np.arange(60).reshape(4, 5, 3) % 3
    expected = Kernel(WEIGHTS)(x.astype(float), 3)
    frozen = x.astype(float)
    frozen.flags.writeable = False
    for form in [x, x.tolist(), x.astype(">f8"), np.asfortranarray(x, float), frozen]:
        np.testing.assert_array_equal(Kernel(WEIGHTS)(form, 3), expected)


@pytest.mark.parametrize(
    ("shape", "outputs"),
    [((5, 3), 1), ((2, 6, 3), 1), ((2, 0, 3), 1), ((2, 5, 4), 1), ((2, 5, 3), 4)],
)
def test_a_wrong_shape_is_refused(shape, outputs):
    with pytest.raises(EpsformerError, match=r"expected .* got"):
        Kernel(WEIGHTS)(np.zeros(shape), outputs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"w_1": np.zeros((6, 4, 9))}, r"w_1 .* \(6, 4, 3\), got .* \(6, 4, 9\)"),
        ({"b_2": np.zeros((6, 3), "float32")}, "b_2 of type float64 .* got float32"),
        ({"pos": np.zeros((5, 3), "float16")}, "float64 or float32"),
        ({"attn_block": np.array([0, 2, 6])}, "ascend"),
        ({"attn_block": np.array([1, 1, 2])}, "ascend"),
    ],
)
def test_inconsistent_weights_are_refused(change, message):
    with pytest.raises(EpsformerError, match=message):
        Kernel(replace(WEIGHTS, **change))


@pytest.mark.parametrize("threads", [0, 1.5, "2"])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(EpsformerError, match="threads"):
        Kernel(WEIGHTS, threads)


def test_memory_does_not_grow_with_the_batch():
    kernel, x = Kernel(WEIGHTS, threads=2), random_input(WEIGHTS, 100_000, 1)
    kernel(x[:1], 1)
    tracemalloc.start()
    y = kernel(x, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - y.nbytes < 200_000 < y.nbytes / 10


def test_one_kernel_serves_many_threads():
    kernel = Kernel(WEIGHTS)
    batches = [random_input(WEIGHTS, 1 + 400 * seed, seed=seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(kernel, batches, [3] * 16))
    assert [y.tobytes() for y in results] == [kernel(x, 3).tobytes() for x in batches]


def test_a_call_works_when_no_thread_can_start(monkeypatch):
    def refuse(self):
        raise RuntimeError("can't start new thread")

    x = random_input(WEIGHTS, 50_000)
    expected = Kernel(WEIGHTS, threads=2)(x, 1)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert Kernel(WEIGHTS, threads=2)(x, 1).tobytes() == expected.tobytes()


def test_a_kernel_survives_pickling():
    kernel, x = Kernel(WEIGHTS), random_input(WEIGHTS, 3)
    assert kernel(x, 3).tobytes() == pickle.loads(pickle.dumps(kernel))(x, 3).tobytes()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")  # other tests' libraries leave threads running
def test_forking_after_a_threaded_call():
    kernel, x = Kernel(WEIGHTS, threads=2), random_input(WEIGHTS, 20_000)
    before = threading.enumerate()
    y = kernel(x, 1)
    assert set(threading.enumerate()) <= set(before)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert pool.submit(kernel, x, 1).result(timeout=60).tobytes() == y.tobytes()


def endless_attention():
    weights = random_weights(tokens=200_000, width=1, depth=20, attention=20)
    return weights, random_input(weights, 1)


def endless_walk():
    weights, _ = ladder(np.zeros(20_000))
    weights.w_2[:] = 1e-9  # every block acts on every token
    return weights, np.ones((1_000_000, 3, 1))


def endless_blocks():
    weights = random_weights(tokens=1000, width=1, depth=50_000, attention=0)
    return weights, random_input(weights, 3000)


@pytest.mark.parametrize("endless", [endless_attention, endless_walk, endless_blocks])
def test_ctrl_c_ends_a_call_of_many_minutes(endless):
    weights, x = endless()
    kernel = Kernel(weights, threads=1)
    kernel(x[:0], 1)
    timer = threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        kernel(x, 1)
    assert "epsformer-kernel" not in [thread.name for thread in threading.enumerate()]


def run_python(code, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_no_numba():
    code = "import sys, epsformer.runtime.kernel; print('numba' in sys.modules)"
    assert run_python(code) == "False\n"


def test_it_works_with_nowhere_to_cache(tmp_path):
    x = random_input(WEIGHTS, 2)
    job = tmp_path / "job"
    job.write_bytes(pickle.dumps((Kernel(WEIGHTS), x)))
    printed = run_python(
        f"import pickle, pathlib; kernel, x = pickle.loads(pathlib.Path({str(job)!r}).read_bytes())"
        "; print(kernel(x, 3).sum())",
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(job / "cache"),  # under a file, so not even root can make it
    )
    assert float(printed) == pytest.approx(reference.forward(WEIGHTS, x, 3).sum())

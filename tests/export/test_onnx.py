from dataclasses import replace

import mpmath
import numpy as np
import pytest

from epsformer import EpsformerError
from epsformer.export.onnx import batched, plain, to_onnx
from epsformer.export.onnx.plain import plain_onnx
from epsformer.runtime import reference
from tests.export import cases

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")


def sessions(source):
    """One session at each optimisation level."""
    for level in ort.GraphOptimizationLevel.__members__.values():
        options = ort.SessionOptions()
        options.graph_optimization_level, options.intra_op_num_threads = level, 1
        yield ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("unroll", [True, False])
@pytest.mark.parametrize("name", cases.NAMES)
def test_onnxruntime_is_faithful_at_every_level(name, unroll, tmp_path):
    model, path = cases.model(name), tmp_path / "m.onnx"
    model.to_onnx(path, unroll=unroll)
    onnx.checker.check_model(path, full_check=True)
    tokens = "tokens" if len(model.lengths) > 1 else model.tokens
    for session in sessions(path):
        assert [x.shape for x in session.get_inputs()] == [["batch", tokens, model.features]]
        assert [y.shape for y in session.get_outputs()] == [["batch", tokens, model.outputs]]
        cases.assert_faithful(name, session.run(None, {"x": cases.inputs(name)})[0])


@pytest.mark.parametrize("unroll", [True, False])
@pytest.mark.parametrize("name", ["lengths", "causal"])
def test_every_length_runs_and_no_other(name, unroll, tmp_path):
    cases.model(name).to_onnx(tmp_path / "m.onnx", unroll=unroll)
    for session in sessions(tmp_path / "m.onnx"):
        cases.assert_every_length(name, lambda x, s=session: s.run(None, {"x": x})[0])
        for length in {*range(8), 100} - set(cases.model(name).lengths):
            with pytest.raises(Exception, match=r"the model takes \d\.\.\d"):
                session.run(None, {"x": np.zeros((1, length, 2))})


@pytest.mark.parametrize("form", ["unrolled", "scan", "plain"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_no_score_gets_past_the_mask(dtype, form, tmp_path):
    data, x, y = cases.sharp_causal(dtype)
    to_onnx(data, tmp_path / "m.onnx", unroll=form == "unrolled")
    for session in sessions(plain_onnx(data) if form == "plain" else tmp_path / "m.onnx"):
        np.testing.assert_array_equal([session.run(None, {"x": one[None]})[0][0] for one in x], y)


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("name", [n for n in cases.NAMES if "compact" not in n and n != "table"])
def test_the_graph_for_verifiers_is_faithful(name, flat, monkeypatch):
    monkeypatch.setattr(plain, "MAX_FLAT_ENTRIES", 10**9 * flat)
    graph = plain_onnx(cases.model(name).data)
    onnx.checker.check_model(graph, full_check=True)
    for session in sessions(graph):
        ys = [session.run(None, {"x": x[None]})[0] for x in cases.inputs(name)]
        cases.assert_faithful(name, np.concatenate(ys))


@pytest.mark.parametrize("form", ["unrolled", "scan", "plain"])
def test_optimisers_keep_tiny_constants_and_separate_blocks(form, tmp_path):
    data = cases.random_data(1, 1, 1, 1, 3, [])
    units = np.eye(4)[:, :1]

    def outputs(x, pos, b_2, scale):
        changed = cases.with_weights(
            data,
            pos=np.array([[pos]]),
            w_1=np.stack([units] * 3),
            b_1=np.zeros((3, 4)),
            w_2=np.stack([units.T * scale] * 3),
            b_2=np.array(b_2)[:, None],
        )
        to_onnx(changed, tmp_path / "m.onnx", unroll=form == "unrolled")
        source = plain_onnx(changed) if form == "plain" else tmp_path / "m.onnx"
        return {s.run(None, {"x": np.full((1, 1, 1), x)})[0].item() for s in sessions(source)}

    assert outputs(0.0, 2.0**-200, [2.0**-201, 0.0, 0.0], 0.0) == {3 * 2.0**-201}
    assert outputs(2.4, 0.0, [1.5 * 2**52, -1.5 * 2**52, 0.0], 0.0) == {2.0}
    (grown,) = outputs(1.0, 0.0, [0.0] * 3, 1 + 1e-9)
    assert grown == pytest.approx((2 + 1e-9) ** 3, rel=1e-15)


@pytest.mark.parametrize("unroll", [True, False])
def test_compact_stays_exactly_zero_far_outside(unroll, tmp_path):
    cases.model("compact").to_onnx(tmp_path / "m.onnx", unroll=unroll)
    x = np.array([[1e308, -1e308, 0.5], [0.1, 0.2, 7.0]])[..., None]
    for session in sessions(tmp_path / "m.onnx"):
        assert not session.run(None, {"x": x})[0].any()


def test_deep_models_use_scan_and_small_ones_do_not(tmp_path):
    data = cases.random_data(2, 1, 1, 2, batched.MAX_UNROLLED_BLOCKS + 1, [5, 1500])
    data = cases.with_weights(data, w_2=data.weights.w_2 / 100, b_2=data.weights.b_2 / 100)
    to_onnx(data, tmp_path / "deep.onnx")
    cases.model("dense").to_onnx(tmp_path / "small.onnx")
    for name, scans in (("deep", 1), ("small", 0)):
        nodes = onnx.load(tmp_path / f"{name}.onnx").graph.node
        assert sum(node.op_type == "Scan" for node in nodes) == scans
    x = np.array([[[0.3], [-0.4]]])
    y = next(sessions(tmp_path / "deep.onnx")).run(None, {"x": x})[0]
    np.testing.assert_allclose(y, reference.forward(data.weights, x, 1), rtol=1e-10)
    with pytest.raises(EpsformerError, match=r"2,001 blocks, and the limit is 2,000.*Scan"):
        to_onnx(data, tmp_path / "deep.onnx", unroll=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_softmax_is_as_accurate_as_certificates_assume(dtype, tmp_path):
    """The output is x + softmax([0, -t])[1], with x = 0: exp to 4 ulps, a sum and a quotient."""
    data = cases.random_data(2, 2, 1, 3, 1, [0])
    arrays = cases.zeros(data, dtype)
    arrays["b_q"][0, 0] = arrays["w_k"][0, 0, 1] = arrays["w_o"][0, 0, 0] = 1
    arrays["pos"][1, 2] = arrays["w_v"][0, 0, 2] = 1
    data = replace(data, certificate=replace(data.certificate, arithmetic=dtype))
    to_onnx(cases.with_weights(data, **arrays), tmp_path / "m.onnx")
    x = np.zeros((2000, 2, 2), dtype)
    x[:, 1, 1] = -np.r_[np.linspace(0, 120, 1990), np.geomspace(200, 1e30, 10)]
    exact = np.array([float(1 / (1 + mpmath.exp(-float(s)))) for s in x[:, 1, 1]])
    for session in sessions(tmp_path / "m.onnx"):
        y = session.run(None, {"x": x})[0][:, 0, 0]
        np.testing.assert_allclose(y, exact, rtol=4 * np.finfo(dtype).eps, atol=2.0**-100)

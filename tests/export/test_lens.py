import numpy as np
import pytest

from epsformer import EpsformerError
from epsformer.export.lens import to_lens
from epsformer.runtime import reference
from tests.export import cases

torch = pytest.importorskip("torch")
pytest.importorskip("transformer_lens")
torch.set_num_threads(1)  # threads only slow such small tensors


@pytest.mark.parametrize("name", cases.NAMES)
def test_the_cache_matches_the_trace(name):
    model, x = cases.model(name), cases.inputs(name)
    y, cache = model.to_lens().run_with_cache(torch.tensor(x))
    cases.assert_faithful(name, y.detach().numpy())
    hooks = [
        "blocks.0.hook_resid_pre",
        *(f"blocks.{b}.hook_resid_post" for b in range(model.depth)),
    ]
    for hook, state in zip(hooks, model.trace(x, by="block").states, strict=True):
        assert cache[hook].numpy().dtype == state.dtype
        tolerance = {"float64": 1e-10, "float32": 1e-4}[state.dtype.name]
        if model.method == "compact" and (state != state.round()).any():
            tolerance = 0.25  # the order of a sum shows, until the model snaps it to an integer
        np.testing.assert_allclose(cache[hook], state, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["lengths", "causal"])
def test_every_length_runs_and_no_other(name):
    bridge = cases.model(name).to_lens()
    cases.assert_every_length(name, lambda x: bridge(torch.tensor(x)).detach())
    for length in set(range(1, 8)) - set(cases.model(name).lengths):
        with pytest.raises(EpsformerError, match=r"shape \(batch, \d\.\.\d"):
            bridge(torch.zeros(1, length, 2))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_no_score_gets_past_the_mask(dtype):
    data, x, y = cases.sharp_causal(dtype)
    np.testing.assert_array_equal(to_lens(data)(torch.tensor(x)).detach(), y)


@pytest.mark.parametrize("name", ["dense", "wide", "causal"])
def test_patterns_and_weights_are_where_transformer_lens_users_look(name):
    model, x = cases.model(name), cases.inputs(name)
    bridge = model.to_lens()
    _, cache = bridge.run_with_cache(torch.tensor(x))
    pattern = reference.attention_pattern(model.weights, 0, reference.embed(model.weights, x))
    np.testing.assert_allclose(cache["pattern", 0], pattern, atol=1e-13)
    np.testing.assert_array_equal(bridge.W_in.detach(), model.weights.w_1.swapaxes(1, 2))


def test_padded_input_is_accepted_and_other_shapes_are_not():
    bridge, x = cases.model("no attention").to_lens(), torch.tensor(cases.inputs("no attention"))
    assert torch.equal(bridge(x), bridge(torch.nn.functional.pad(x, (0, 2))))
    for wrong in (x[:, :1], x.repeat(1, 1, 2), torch.zeros(1, 2, dtype=torch.long)):
        with pytest.raises(EpsformerError, match=r"shape \(batch, 2, 1\), got"):
            bridge(wrong)


def test_the_export_draws_none_of_the_users_random_numbers():
    state = torch.get_rng_state()
    cases.model("dense").to_lens()
    assert torch.equal(torch.get_rng_state(), state)

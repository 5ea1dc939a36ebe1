import pickle

import numpy as np
import pytest

from epsformer import EpsformerError
from epsformer.export.torch import to_torch
from tests.export import cases

torch = pytest.importorskip("torch")
torch.set_num_threads(1)  # threads only slow such small tensors


@pytest.mark.parametrize("name", cases.NAMES)
def test_the_module_is_faithful(name):
    module = cases.model(name).to_torch()
    cases.assert_faithful(name, module(torch.tensor(cases.inputs(name))).detach().numpy())


@pytest.mark.parametrize("name", ["lengths", "causal"])
def test_every_length_runs_and_no_other(name):
    module = cases.model(name).to_torch()
    cases.assert_every_length(name, lambda x: module(torch.tensor(x)).detach())
    for length in set(range(8)) - set(cases.model(name).lengths):
        with pytest.raises(EpsformerError, match=r"shape \(batch, \d\.\.\d"):
            module(torch.zeros(1, length, 2))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_no_score_gets_past_the_mask(dtype):
    data, x, y = cases.sharp_causal(dtype)
    np.testing.assert_array_equal(to_torch(data)(torch.tensor(x)).detach(), y)


def test_training_changes_every_parameter_and_not_the_model():
    model = cases.model("dense")
    before = {name: tensor.copy() for name, tensor in model.weights.tensors().items()}
    module, x = model.to_torch(), torch.tensor(cases.inputs("dense"))
    assert set(module.state_dict()) == set(before)
    optimiser, losses = torch.optim.Adam(module.parameters(), 0.01), []
    for _ in range(20):
        optimiser.zero_grad()
        loss = module(x).square().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2
    for name, parameter in module.named_parameters():
        assert not np.array_equal(parameter.detach(), before[name])
        np.testing.assert_array_equal(model.weights.tensors()[name], before[name])


def test_one_sample_pickling_and_wrong_shapes():
    module, x = cases.model("dense").to_torch(), torch.tensor(cases.inputs("dense"))
    torch.testing.assert_close(pickle.loads(pickle.dumps(module))(x[0]), module(x)[0])
    with pytest.raises(EpsformerError, match=r"\(batch, 3, 2\), got \(60, 1, 2\)"):
        module(x[:, :1])

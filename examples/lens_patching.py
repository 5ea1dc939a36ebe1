"""Patch activations in TransformerLens, and get the effects that the rows' names predict.

A compiled model comes with ground truth: its stages say which blocks do what, and its trace says
what each residual row holds. Needs: pip install ".[lens]"
"""

import numpy as np
import torch

import epsformer

model = epsformer.compile("x * mean(x)", tokens=4, domain=(-1, 1), eps=1e-6)
bridge = model.to_lens()
for stage in model.stages:
    print(f"blocks {stage.start} to {stage.stop - 1}: {stage.name}")

x = np.array([[0.9], [-0.2], [0.5], [0.4]])
donor = np.array([[-0.7], [-0.9], [0.3], [-0.7]])
_, donor_cache = bridge.run_with_cache(torch.tensor(donor[None]))
rows = model.trace(x, by="block").rows[1:]  # rows[b][r]: what row r holds after block b


def patch(hook: str, row: int, tokens: slice, predicted: np.ndarray) -> None:
    """Run x with one row taken from the donor's run, and compare with the prediction."""

    def from_donor(stream: torch.Tensor, hook) -> torch.Tensor:
        patched = stream.clone()
        patched[:, tokens, row] = donor_cache[hook.name][:, tokens, row]
        return patched

    y = bridge.run_with_hooks(torch.tensor(x[None]), fwd_hooks=[(hook, from_donor)])
    measured = y[0].detach().numpy()
    print(f"  predicted {predicted.ravel().round(4)}\n  measured  {measured.ravel().round(4)}")
    assert np.abs(measured - predicted).max() <= model.certificate.bound


# Attention writes the mean, and the same block's ReLUs start to read it: patch what it writes.
block = next(b for b, names in enumerate(rows) if "mean(x)" in names)
row, hook = rows[block].index("mean(x)"), f"blocks.{block}.hook_attn_out"
print(f'\nRow {row} holds "mean(x)". Patched at {hook}, the output is x * mean(donor):')
patch(hook, row, slice(None), x * donor.mean())

print("No later block attends, so patching token 2 alone changes token 2 alone:")
patch(hook, row, slice(2, 3), x * np.array([[x.mean()], [x.mean()], [donor.mean()], [x.mean()]]))

last = model.stages[-1]
hook = f"blocks.{last.start}.hook_resid_pre"
print(f'By the stage "{last.name}" the product is finished, so the same patch does nothing:')
patch(hook, row, slice(None), x * x.mean())

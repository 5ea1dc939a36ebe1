"""Score two ways to find a circuit against the true one, and find a variable with a linear probe.

The model does induction, in a rotated basis and among decoys. The methods see only its
activations and gradients in TransformerLens. Needs: pip install ".[lens]"
"""

import numpy as np
import torch

import epsformer
from epsformer.rasp import library

model = epsformer.compile(library.induction("a"), vocab="abcdefgh", tokens=12, causal=True)
model = model.disguise(seed=0)
circuit, bridge = model.circuit(), model.to_lens()
print(circuit, "of", len(circuit.all_edges()), "edges in all")

rng = np.random.default_rng(0)
texts = ["".join(letters) for letters in rng.choice(model.vocab, (128, model.tokens))]
tokens, corrupted = bridge.to_tokens(texts[:64]), bridge.to_tokens(texts[64:])
logits, cache = bridge.run_with_cache(tokens)
_, corrupted_cache = bridge.run_with_cache(corrupted)
answers = logits.argmax(dim=-1, keepdim=True)


def metric(logits: torch.Tensor) -> torch.Tensor:
    """How far the right answer's logit lies above the mean, at all but the start token."""
    return (logits.gather(-1, answers)[..., 0] - logits.mean(dim=-1))[:, 1:].mean()


def output(node: str, cache) -> torch.Tensor:
    """What a node adds to the stream."""
    if node == "input":
        return cache["blocks.0.hook_resid_pre"]
    if node.startswith("m"):
        return cache[f"blocks.{node[1:]}.hook_mlp_out"]
    block, head = map(int, node[1:].split(".h"))
    return cache[f"blocks.{block}.attn.hook_z"][:, :, head] @ bridge.W_O[block, head]


def corruption(edge: str) -> tuple[str, torch.Tensor]:
    """The hook at an edge's end, and what changes there if that edge alone is corrupted."""
    source, target = edge.split("->")
    change = (output(source, corrupted_cache) - output(source, cache)).detach()
    if target == "logits":
        return f"blocks.{model.depth - 1}.hook_resid_post", change
    if target.startswith("m"):
        return f"blocks.{target[1:]}.mlp.hook_in", change
    (block, head), port = map(int, target[1:-3].split(".h")), target[-2]
    hook = f"blocks.{block}.attn.hook_{port}"
    by_head = torch.zeros_like(cache[hook])
    by_head[:, :, head] = change @ getattr(bridge, f"W_{port.upper()}")[block, head].detach()
    return hook, by_head


def nudged(hook: str, change: torch.Tensor) -> torch.Tensor:
    return metric(bridge.run_with_hooks(tokens, fwd_hooks=[(hook, lambda z, hook: z + change)]))


changes = {edge: corruption(edge) for edge in circuit.all_edges()}

# Activation patching takes a forward pass for each edge.
with torch.no_grad():
    patching = {edge: float(nudged(*changes[edge]) - metric(logits)) for edge in changes}

# Edge attribution patching takes the first-order estimate of the same, from one backward pass.
zeros = {hook: torch.zeros_like(cache[hook], requires_grad=True) for hook, _ in changes.values()}
hooks = [(name, lambda z, hook, zero=zero: z + zero) for name, zero in zeros.items()]
metric(bridge.run_with_hooks(tokens, fwd_hooks=hooks)).backward()
attribution = {edge: float((zeros[hook].grad * d).sum()) for edge, (hook, d) in changes.items()}

# Other tokens change nothing on an edge that carries only positions, so those are left out.
results = {}
for method, scores in {"activation patching": patching, "attribution": attribution}.items():
    significant = {edge: score for edge, score in scores.items() if abs(score) > 1e-6}
    results[method] = circuit.score(significant, ignore=circuit.fixed)
    print(f"\n{method}: {results[method]}")
    print("  missed:", sorted(circuit.edges - circuit.fixed - significant.keys()) or "nothing")
print("A sharp head's softmax is flat, so no gradient reaches its queries and keys.")
assert results["attribution"].auroc < results["activation patching"].auroc == 1

# The probe learns to read the previous token from the stream, which is all that it is given.
previous = circuit.variables["previous"]
stream = cache[f"blocks.{previous.block - 1}.hook_resid_post"][:, 2:].flatten(0, 1).numpy()
labels = tokens[:, 1:-1].flatten().numpy()
probe = torch.nn.Linear(model.width, len(model.vocab), dtype=torch.float64)
optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=200, line_search_fn="strong_wolfe")
inputs, targets, half = torch.tensor(stream), torch.tensor(labels), len(labels) // 2


def loss() -> torch.Tensor:
    optimiser.zero_grad()
    value = torch.nn.functional.cross_entropy(probe(inputs[:half]), targets[:half])
    (value := value + 1e-4 * probe.weight.square().sum()).backward()
    return value


optimiser.step(loss)
accuracy = float((probe(inputs[half:]).argmax(dim=1) == targets[half:]).double().mean())
learnt = np.linalg.svd(probe.weight.detach().numpy())[2][: len(previous.directions)]
overlap = np.linalg.svd(learnt @ previous.directions.T, compute_uv=False).min()
print(f"\nThe probe is right on {accuracy:.0%} of new tokens. Its strongest directions and the")
print(f"true ones of 'previous' have a least cosine of {overlap:.3f}.")
assert accuracy > 0.99 and overlap > 0.95

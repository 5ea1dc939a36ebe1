"""The kernel against PyTorch's `scaled_dot_product_attention`, on the weights of one real head.

    python -m benchmarks.kernel_attention

Both run on one thread, in the model's own type. PyTorch's fastest tile of the batch is kept.
"""

import os
from functools import partial

import numpy as np

import epsformer
from benchmarks.kernel import duration, seconds
from benchmarks.kernel_peers import Variants
from benchmarks.printing import table, verdict
from epsformer.model.weights import Weights

ATTENTION = "softmax(x @ x.T, axis=1) @ x"
SIZES = [(128, 1), (128, 256), (1024, 4)]  # tokens, and samples a call
EPS = {"float64": 1e-6, "float32": 1e-3}


def pytorch(weights: Weights, outputs: int, x: np.ndarray) -> Variants:
    """One product gives queries, keys and values. Sublayers that do nothing are skipped."""
    import torch
    from torch.nn.functional import linear, pad, scaled_dot_product_attention

    torch.set_num_threads(1)
    w, pos = weights, torch.tensor(weights.pos)
    attention, feed_forward = {}, {}
    for i, block in enumerate(w.attn_block.tolist()):
        bias = np.pad(w.b_q[i], (0, 2 * len(w.b_q[i])))
        arrays = (np.concatenate([w.w_q[i], w.w_k[i], w.w_v[i]]), bias, w.w_o[i].T.copy())
        attention[block] = tuple(map(torch.tensor, arrays))
    for i in range(w.depth):
        used = w.w_2[i].any(axis=0)
        if used.any() or w.b_2[i].any():
            arrays = (w.w_1[i, used], w.b_1[i, used], w.w_2[i][:, used].copy(), w.b_2[i])
            feed_forward[i] = tuple(map(torch.tensor, arrays))

    def tile(x: torch.Tensor) -> torch.Tensor:
        z = pad(x, (0, w.width - x.shape[2])).add_(pos)
        for block in range(w.depth):
            if block in attention:
                project, bias, w_o = attention[block]
                parts = linear(z, project, bias).view(*z.shape[:2], 3, w.heads, -1)
                heads = scaled_dot_product_attention(
                    *parts.permute(2, 0, 3, 1, 4), scale=1.0, is_causal=w.causal
                )
                z += linear(heads.transpose(1, 2).flatten(2), w_o)
            if block in feed_forward:
                w_1, b_1, w_2, b_2 = feed_forward[block]
                z += linear(linear(z, w_1, b_1).relu_(), w_2, b_2)
        return z[..., :outputs]

    @torch.inference_mode()
    def forward(samples: int, x: np.ndarray) -> np.ndarray:
        if samples >= len(x):
            return tile(torch.from_numpy(x)).numpy()
        return torch.cat([tile(part) for part in torch.from_numpy(x).split(samples)]).numpy()

    for samples in {min(len(x), size) for size in (16, 64, len(x))}:
        yield partial(forward, samples)


def row(dtype: str, tokens: int, batch: int) -> list[object]:
    model = epsformer.compile(
        ATTENTION,
        tokens=tokens,
        features=4,
        domain=(-1, 1),
        eps=EPS[dtype] * (tokens / 128 if dtype == "float32" else 1),
        dtype=dtype,
        architecture="wide",
    )
    x = np.random.default_rng(0).uniform(-1, 1, (batch, tokens, 4)).astype(dtype)
    expected, peer = model(x), np.inf
    for forward in pytorch(model.weights, model.outputs, x):
        np.testing.assert_allclose(forward(x), expected, rtol=0, atol=2 * model.certificate.bound)
        peer = min(peer, seconds(partial(forward, x)))
    ours = seconds(partial(model, x))
    gain = peer / ours
    times = duration(ours), duration(peer), f"{gain:.1f}×"
    return [dtype, f"{tokens:,}", batch, *times, verdict(gain >= 1), verdict(gain >= 2)]


def main() -> None:
    os.environ["NUMBA_NUM_THREADS"] = "1"
    table(
        ["type", "tokens", "batch", "model(x)", "PyTorch", "gain", "target 1×", "aim 2×"],
        [row(dtype, tokens, batch) for dtype in EPS for tokens, batch in SIZES],
    )


if __name__ == "__main__":
    main()

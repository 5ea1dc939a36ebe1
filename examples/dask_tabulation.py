"""Tabulating an expensive function on a Dask cluster, with a checkpoint to resume from.

Needs ``pip install ".[dask]" scipy``. The cluster here is local. For a real one, pass its
scheduler's address to `Client`; its workers need epsformer and the function's own imports.
"""

import tempfile
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from scipy.integrate import solve_ivp

import epsformer


def pendulums(x):
    """The angles of two coupled pendulums one second after they are let go at x (2, 1)."""

    def motion(_, state):
        angle, speed = state[:2], state[2:]
        return np.concatenate([speed, -np.sin(angle) + 0.3 * (angle[::-1] - angle)])

    start = np.concatenate([np.asarray(x, float)[:, 0], [0, 0]])
    return solve_ivp(motion, (0, 1), start, rtol=1e-8, atol=1e-10).y[:2, -1:]


if __name__ == "__main__":
    with (
        LocalCluster(
            n_workers=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as folder,
    ):
        model = epsformer.compile(
            pendulums,
            tokens=2,
            domain=(-1, 1),
            eps=0.2,
            lipschitz=1.0,  # our claim: samples can contradict it, but not prove it
            positions=False,  # and another: swapping the pendulums swaps the result
            executor=client.get_executor(),
            checkpoint=Path(folder) / "pendulums.checkpoint",  # keep it somewhere lasting to resume
        )
    print(f"{model.depth:,} blocks; {model.certificate}")
    x = np.array([[0.8], [-0.3]])
    print("model:", model(x).ravel(), "function:", pendulums(x).ravel())

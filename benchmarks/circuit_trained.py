"""A standard Transformer, trained on a circuit task for a fixed time on one thread."""

import math
import time

import numpy as np
import torch
from torch import nn

from benchmarks.circuit_tasks import Result, Task, count, worst_error

DEPTH, WIDTH, HEADS, UNITS = 2, 32, 4, 128
BATCH, PEAK_RATE, WARM_UP = 64, 5e-3, 0.05


class Regressor(nn.Module):
    """PyTorch's pre-norm encoder between two linear maps. Only sorting needs positions."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.embed, self.read = nn.Linear(task.features, WIDTH), nn.Linear(WIDTH, task.features)
        self.pos = nn.Parameter(torch.randn(task.tokens, WIDTH) / 2) if task.name == "sort" else 0
        self.blocks = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    WIDTH, HEADS, UNITS, 0.0, "gelu", batch_first=True, norm_first=True
                )
                for _ in range(DEPTH)
            )
        )
        self.centre, self.radius = (task.lo + task.hi) / 2, (task.hi - task.lo) / 2

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.read(self.blocks(self.embed((x - self.centre) / self.radius) + self.pos))


def train(task: Task, seconds: float) -> tuple[Result, float]:
    """Adam on the squared error of fresh uniform samples. Returns the time that it took, too."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Regressor(task)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    start = time.perf_counter()
    while (share := (time.perf_counter() - start) / seconds) < 1:
        rate = PEAK_RATE * min(share / WARM_UP, (1 + math.cos(math.pi * share)) / 2)
        optimiser.param_groups[0]["lr"] = rate
        x = rng.uniform(task.lo, task.hi, (BATCH, task.tokens, task.features))
        y = torch.tensor(task.function(x), dtype=torch.float32)
        loss = nn.functional.mse_loss(network(torch.tensor(x, dtype=torch.float32)), y)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    elapsed = time.perf_counter() - start
    with torch.no_grad():
        error = worst_error(task, lambda x: network(torch.tensor(x, dtype=torch.float32)).numpy())
    arrays = [parameter.detach().numpy() for parameter in network.parameters()]
    return Result(DEPTH, WIDTH, *count(arrays), error), elapsed

"""Every rule is an identity: wherever it applies, the interpreter finds the same outputs."""

import numpy as np
import pytest

from epsformer.formula.parsing.parse import parse
from epsformer.formula.tracing.trace import trace
from epsformer.program.elaborate import elaborate
from epsformer.program.pairs import NeedsLength
from epsformer.program.region import Region
from epsformer.program.rewrite import Inapplicable
from epsformer.program.rules import RULES, replay
from tests.circuit.attending import CAUSAL, LINEAR, UNMASKED
from tests.circuit.interpreter import run

MIXES = [LINEAR[name][0] for name in ("matrix", "stencil", "roll", "moving average", "cumsum")]
NEAR_MISSES = [
    "w = 2**(x @ x.T)/exp(x[:, :1].T)**2; w @ x/sum(w, axis=1, keepdims=True)",
    "w = 1/exp(abs(x[:, :1] - x[:, 1:2].T)**2); w @ x/sum(w, axis=1, keepdims=True)",
    "softmax(-sqrt(sum((x[:, None] - x[None])**2, axis=2))**2, axis=1) @ x",
    "w = exp(x @ x.T); w @ x/(sum(w, axis=1, keepdims=True) + 1)",
    "w = exp(x @ x.T); exp(2*x @ x.T) @ x/sum(w, axis=1, keepdims=True)",
    "w = exp(x @ x.T); tril(w) @ x/sum(w, axis=1, keepdims=True)",
    "softmax(x @ x.T, axis=0) @ x",
    "softmax(tril(x @ x.T), axis=1) @ x",
    "softmax(x @ x.T - 30*triu(ones((len(x), len(x))), 1), axis=1) @ x",
    "w = exp(x @ x.T)*(2*tri(len(x)) - 0.1); w @ x/sum(w, axis=1, keepdims=True)",
    "s = x @ x.T; mean(exp(s + x[:, :1])[..., None]*exp(x), axis=1)/sum(exp(s), axis=1)[:, None]",
    "w = exp(x[:, :1])*(1 + arange(len(x)))[:, None]; sum(w*x, axis=0)/sum(w) + 0*x",
]
SUBJECTS = {  # rule -> its parameters, and functions that it applies to or nearly does
    "as_attention": (
        [],
        [*(f for f, _ in [*UNMASKED.values(), *CAUSAL.values()][:17]), *NEAR_MISSES],
    ),
    "blend": ([], ["where(x > 0.2, sin(x), x*x)"]),
    "as_kink": (
        [],
        ["(x > 0.25)*(1 - 4*x) + (x <= 0)*x + (x > 0)*(x + 1) + where(x <= 0, 3*x + 1, 1 - x)"],
    ),
    "as_sign": ([], ["(x >= 0) + 2*(x > 0) + (x < x[0])"]),
    "early_picks": (
        [],
        [
            CAUSAL["recurrence"][0],
            "x - x[0]",
            "x[1]*(arange(len(x)) >= 1)[:, None] + x[2]*(arange(len(x)) % 2)[:, None]",
        ],
    ),
    "last_token": (
        [],
        [
            lambda x: np.stack([x[: j + 1].mean(0) for j in range(len(x))]),
            lambda x: np.stack([x[: j + 1].var(0) * x[: j + 1].max(0) for j in range(len(x))]),
            "(x - mean(x))*(arange(len(x)) >= len(x) - 2)[:, None]",
        ],
    ),
    "mix_by_picks": ([], MIXES),
    "mix_by_heads": ([], MIXES),
    "mix_by_diagonals": ([], MIXES),
    "scale_mix": ([], [CAUSAL["running mean"][0]]),
    "split_position": (
        [56],
        ["x*sin(arange(len(x)))[:, None]*1e3", "x*(arange(len(x)) - 7)[:, None]"],
    ),
    "pick_by_mean": ([], ["x*x[1] - x[-1]"]),
    "flip_power": ([], ["1/sqrt(x + 2) + 3/(2*(x + 2)**1.5) + 1/(x + 2)**-3"]),
    "split_cube_root": ([], ["cbrt(x)"]),
    "product_by_picks": ([], ["prod(x, axis=0) + x"]),
    "product_by_means": ([1e-12], ["prod(x, axis=0) + x", "prod(x - 2) + x", "prod(x + 3) + x"]),
    "shift_scores": (
        [],
        ["softmax(x, axis=0)", "logsumexp(x, axis=1)", "log(exp(2*x) + mean(exp(x)))"],
    ),
    "sort_by_network": ([], ["sort(x, axis=0)"]),
    "sort_by_head": ([], ["sort(x, axis=0)"]),
    "unroll": (
        [],
        [
            "max(x @ x.T, axis=1) + sum(abs(x[:, :1] - x[:, 1:2].T), axis=0)",
            CAUSAL["minus infinity"][0],
        ],
    ),
    "separate_sum": ([], ["(x @ x.T + 1)**2 @ x", CAUSAL["linear attention"][0]]),
    "factor_mean": ([], ["mean(x*(x*mean(x) - 2*max(x) + x[0]), axis=0) + var(x) + x"]),
    "hold": ([3], ["sin(sum(abs(x), axis=1)) + sum(x*x, axis=1)"]),
}


def read(f, tokens):
    return parse(f, tokens, 4) if isinstance(f, str) else trace(f, tokens, 4)


@pytest.mark.parametrize("varying", [False, True], ids=["one length", "every length"])
@pytest.mark.parametrize("name", SUBJECTS)
def test_a_rule_changes_no_output(name, varying):
    (parameters, functions), rng, applied = SUBJECTS[name], np.random.default_rng(0), 0
    room = 1e-6 if name == "as_attention" else 1e-9  # the interpreter rounds scores of -1e9
    for f in functions:
        region = Region(-np.ones((5, 4)), np.ones((5, 4)), varying=varying)
        program = elaborate(read(f, 5))
        samples = [*rng.uniform(-1, 1, (2, 5, 4)), rng.integers(-1, 2, (5, 4)) * 1.0]
        samples += [samples[0][:n] for n in (1, 2, 3) if varying]
        ops = [step.op for step in program.steps] + ["output"] * len(program.outputs)
        for op in dict.fromkeys(ops):
            for index in {ops.index(op), len(ops) - 1 - ops[::-1].index(op)}:
                try:
                    after = replay(program, region, [[[index, name, *parameters]]])
                except (Inapplicable, NeedsLength):
                    continue
                applied += 1
                for x in samples:
                    np.testing.assert_allclose(run(after, x)[2], run(program, x)[2], room, room)
    counts_tokens = name.startswith(("product_", "sort_", "pick_"))
    assert bool(applied) != (varying and counts_tokens)


def test_every_rule_over_tokens_has_a_subject():
    homes = {rule.__module__.rpartition(".")[2] for name, rule in RULES.items() if name in SUBJECTS}
    others = {name for name, rule in RULES.items() if rule.__module__.rpartition(".")[2] in homes}
    assert others - {
        n for n in others if RULES[n].__module__.endswith(("branches", "powers"))
    } <= set(SUBJECTS)

"""Hides a token model's circuit: decoys, shuffled heads and units, and a rotated stream."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from epsformer.check.tokens import derive, tripwire
from epsformer.constructions.tokens.codes import Array
from epsformer.constructions.tokens.compiler import build, drafts
from epsformer.errors import CheckError, EpsformerError
from epsformer.model.certificate import format_bound
from epsformer.model.data import ModelData, RowLabel, Stage
from epsformer.model.weights import Weights
from epsformer.problem.architecture import WIDE
from epsformer.problem.limits import MAX_HEADS, MAX_SEED, MAX_UNITS
from epsformer.problem.values import whole_number

_ROWS, _HEADS, _UNITS = 8, 2, 16  # added for decoys, which also take every idle head and unit


def disguise(data: ModelData, seed: int) -> ModelData:
    """The same function with a new certificate.

    Dense weights round more. If that is too much for these ones, a sturdier build is disguised,
    and if float32 is too coarse for that too, the result is in float64.
    """
    seed = whole_number("seed", seed, 0, MAX_SEED)
    derive(data)
    sturdier = (draft for draft, _ in drafts(replace(data.problem, architecture=WIDE)) if draft)
    for plain in chain([data], sturdier):
        hidden = _hidden(plain, np.random.default_rng(seed))
        try:
            certificate = derive(hidden)
        except CheckError as error:
            fault = str(error)
            continue
        if data.problem.eps is None or certificate.bound <= data.problem.eps:
            tripwire(hidden, certificate.bound)
            return replace(hidden, certificate=certificate)
        fault = f"the error is only within {format_bound(certificate.bound)}"
    if data.problem.dtype == "float32":
        return disguise(build(replace(data.problem, dtype="float64", architecture=WIDE)), seed)
    raise EpsformerError(f"float64 has too few bits for this model in a dense basis ({fault})")


def _hidden(data: ModelData, rng: np.random.Generator) -> ModelData:
    old, size = data.weights, data.weights.head_size
    w = _with_decoys(old, rng)
    depth, heads = w["w_q"].shape[:2]
    head_orders = np.array([rng.permutation(heads) for _ in range(depth)])
    unit_orders = np.array([rng.permutation(w["w_1"].shape[1]) for _ in range(depth)])
    q, r = np.linalg.qr(rng.standard_normal((old.width + _ROWS,) * 2))
    rotation = q * np.sign(np.diag(r))  # uniform among rotations and reflections
    for name, array in w.items():
        if name in ("w_q", "b_q", "w_k", "w_v", "w_o"):
            shuffled = array[np.arange(depth)[:, None], head_orders]
            array = shuffled.reshape(depth, heads * size, *array.shape[3:])
        elif name in ("w_1", "b_1", "w_2"):
            array = array[np.arange(depth)[:, None], unit_orders]
        array = array if name in ("b_q", "b_1") else array @ rotation
        array = array.swapaxes(1, 2) if name == "w_2" else array
        w[name] = np.ascontiguousarray(array, data.problem.dtype)
    weights = Weights(**w, attn_block=np.arange(depth), heads=heads, causal=old.causal)
    return replace(
        data,
        problem=replace(data.problem, architecture=weights.architecture),
        weights=weights,
        stages=(Stage("disguised", 0, depth, "The circuit lies among decoys."),),
        labels=tuple(RowLabel(row, 0, f"mixed[{row}]") for row in range(weights.width)),
        claims=_moved(data.claims, head_orders.argsort().tolist(), unit_orders.argsort().tolist()),
    )


def _with_decoys(old: Weights, rng: np.random.Generator) -> dict[str, Any]:
    """The tensors with an axis for heads, and rows last. Decoys write only to new rows."""
    depth, width, size = old.depth, old.width, old.head_size
    heads = max(old.heads, min(old.heads + _HEADS, MAX_HEADS))
    units = max(old.units, min(old.units + _UNITS, MAX_UNITS))

    def grown(array: Any, *shape: int) -> Array:
        larger = np.zeros(shape)
        larger[tuple(map(slice, array.shape))] = array
        return larger

    def noise(*shape: int) -> Array:
        return rng.standard_normal(shape) / np.sqrt(shape[-1])

    w = {"w_1": old.w_1, "w_2": old.w_2.swapaxes(1, 2)}
    w = {name: grown(array, depth, units, width + _ROWS) for name, array in w.items()}
    w["b_1"] = grown(old.b_1, depth, units)
    for name in ("embed", "pos", "unembed", "b_2"):
        w[name] = grown(array := getattr(old, name), len(array), width + _ROWS)
    for name in ("w_q", "w_k", "w_v", "w_o", "b_q"):
        rows = () if name == "b_q" else (width,)
        by_block = np.zeros((depth, old.heads, size, *rows))
        by_block[old.attn_block] = getattr(old, name).reshape(-1, old.heads, size, *rows)
        w[name] = grown(by_block, depth, heads, size, *(n + _ROWS for n in rows))
    idle = ~w["w_o"].any(axis=(2, 3))
    for name, gain in {"w_q": 2, "w_k": 2, "w_v": 1}.items():
        w[name][idle, :, :width] = gain * noise(idle.sum(), size, width)
    w["w_o"][idle, :, width:] = noise(idle.sum(), size, _ROWS) / np.sqrt(idle.sum() * size or 1)
    idle = ~w["w_2"].any(axis=2)
    w["w_1"][idle, :width], w["b_1"][idle] = noise(idle.sum(), width), 0.5
    w["w_2"][idle, width:] = noise(idle.sum(), _ROWS) / np.sqrt(idle.sum() or 1)
    return w


def _moved(claims: Any, heads: list[list[int]], units: list[list[int]]) -> dict[str, Any]:
    def head(block: int, number: int, channel: int) -> list[int]:
        return [block, heads[block][number], channel]

    def feed(block: int, slots: list[int]) -> list[Any]:
        return [block, [units[block][slot] for slot in slots]]

    return {
        "heads": [claim | {"at": head(*claim["at"])} for claim in claims["heads"]],
        "units": [claim | {"at": [feed(*at) for at in claim["at"]]} for claim in claims["units"]],
    }

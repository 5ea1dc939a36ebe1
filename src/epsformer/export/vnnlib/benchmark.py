"""The benchmark's folder: networks, properties, their list, and the answers."""

from pathlib import Path

from epsformer.check.verify import verify
from epsformer.errors import EpsformerError
from epsformer.export.facts import facts, fenced
from epsformer.export.folder import atomic_folder
from epsformer.export.onnx.batched import MAX_UNROLLED_BLOCKS
from epsformer.export.onnx.plain import is_relu_network, plain_onnx
from epsformer.export.refusals import require_at_most, require_floats, require_library
from epsformer.export.vnnlib import syntax
from epsformer.export.vnnlib.instances import Instance, make_instances, stream_gain
from epsformer.files import PathLike
from epsformer.formula.graph import Graph
from epsformer.model.data import ModelData
from epsformer.model.weights import UNITS
from epsformer.problem.limits import MAX_SEED
from epsformer.problem.values import whole_number

SMALL_TIER_BLOCKS = 10
"""About the depth that complete verifiers manage, at four units a block."""

MAX_INSTANCES = 10_000
MAX_TOKENS = 256
"""A uniform head is written as an n × n matrix."""

README = """\
# A verification benchmark with known answers

Each network is a Transformer that epsformer compiled from a function, with a proved worst-case
error. Each query asks whether one output reaches a threshold on a box of inputs. An `unsat` answer
follows from that error and an interval enclosure of the function. A `sat` answer has a witness.
Both hold in exact arithmetic and in the network's own floating-point type, not in a narrower one.

| path | contents |
|---|---|
| `instances.csv` | network, VNN-LIB 2.0 property, and timeout in seconds |
| `instances-1.0.csv` | the same instances in VNN-LIB 1.0 |
| `answers.csv` | name, network, its blocks, `sat` or `unsat`, and its witness in each version |
"""


def to_vnnlib(
    data: ModelData,
    path: PathLike,
    *,
    instances: int = 16,
    seed: int = 0,
    timeout: int = 300,
    small: ModelData | None = None,
) -> None:
    """Write the folder ``path``: ``instances`` properties of a model, half of which hold.

    ``small`` is a second model, for a tier of as many instances that comes first. ``timeout`` is
    the seconds that a verifier is allowed for each instance.
    """
    instances = whole_number("instances", instances, 2, MAX_INSTANCES)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    timeout = whole_number("timeout", timeout, 1, 10**6)
    tiers = {"model": data} if small is None else {"small": small, "model": data}
    graphs = {tier: _function(model) for tier, model in tiers.items()}
    require_library("onnx", extra="onnx", package="onnx")
    with atomic_folder(path) as folder:
        _append(folder / "README.md", README)
        _append(folder / "answers.csv", "name,onnx,blocks,answer,witness,witness-1.0\n")
        (folder / "onnx").mkdir()
        for tier, model in tiers.items():
            verify(model)  # the answers rest on the certificate, and a file can claim any
            made = make_instances(model, graphs[tier], instances, seed)
            (folder / f"onnx/{tier}.onnx").write_bytes(plain_onnx(model, stream_gain(model, made)))
            _append(folder / "README.md", f"\n## onnx/{tier}.onnx\n\n{fenced(facts(model))}\n")
            _write_properties(folder, tier, model, made, timeout)


def is_small_tier(data: ModelData) -> bool:
    """Whether verifiers manage this model, and all read it: few ReLUs, no softmax, float32."""
    weights = data.weights
    few = weights.depth * max(weights.units, UNITS) <= SMALL_TIER_BLOCKS * UNITS
    return few and weights.pos.dtype.name == "float32" and is_relu_network(weights)


def _function(data: ModelData) -> Graph:
    """The model's function, if its certificate bounds the error at every point of a box."""
    problem, certificate, target = data.problem, data.certificate, "a verification benchmark"
    if problem.token_program is not None:
        raise EpsformerError(
            f"{target} needs real inputs, and this model reads tokens. Export to onnx"
        )
    if problem.table is not None:
        reason = "holds only at the rows of its table"
    elif problem.graph is None or certificate.basis != "proved":
        reason = f"is {certificate.basis}, not proved"
    elif certificate.norm != "sup":
        reason = f"bounds the {certificate.norm_name} error, which says nothing of any one point"
    else:
        require_floats(data, "a verifier")
        require_at_most(data.weights.depth, MAX_UNROLLED_BLOCKS, "blocks", target, "export to onnx")
        require_at_most(problem.tokens, MAX_TOKENS, "tokens", target, "export to onnx")
        return problem.graph
    raise EpsformerError(
        f"{target} needs a proved worst-case bound on a box, but this model's certificate "
        f"{reason}. Compile a formula with method circuit"
    )


def _write_properties(
    folder: Path, tier: str, data: ModelData, instances: list[Instance], timeout: int
) -> None:
    heading, network = syntax.heading(data) + "\n", f"onnx/{tier}.onnx"
    dtype = data.weights.pos.dtype.name
    for index, instance in enumerate(instances):
        name = f"{tier}_{index:04}"
        for suffix, text in (
            ("", syntax.version_2(instance, dtype)),
            ("-1.0", syntax.version_1(instance)),
        ):
            query = f"vnnlib{suffix}/{name}.vnnlib"
            _append(folder / query, heading + text)
            _append(folder / f"instances{suffix}.csv", f"{network},{query},{timeout}\n")
        answer, witnesses = "unsat", ["", ""]
        if instance.witness is not None:
            answer, witnesses = "sat", [f"witnesses/{name}.txt", f"witnesses-1.0/{name}.txt"]
            _append(folder / witnesses[0], syntax.witness_2(*instance.witness, dtype))
            _append(folder / witnesses[1], syntax.witness_1(*instance.witness))
        row = ",".join([name, network, str(data.weights.depth), answer, *witnesses])
        _append(folder / "answers.csv", row + "\n")


def _append(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write(text)

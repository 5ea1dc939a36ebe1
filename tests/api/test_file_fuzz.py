"""A damaged file is refused with an EpsformerError, or gives a model that works."""

import copy
import os
import random
import warnings

import pytest

import epsformer
from epsformer import EpsformerError, EpsformerWarning
from epsformer.model import file
from tests.api.models import random_data, read, write

ROUNDS = int(os.environ.get("EPSFORMER_FUZZ_ROUNDS", "150"))
CASES = ("ball", "traced", "assumed", "table")
VALUES = [
    None, True, 0, 1, 2, -1, 2**63, 10**400, 0.5, 1e308, "", "sup", "table", "\ud800", "x" * 5000,
    [], [0], [[]], [1, [2]], [10**9, 10**9], {}, {"": None},
]  # fmt: skip


def is_refused(path):
    try:
        model = epsformer.load(path)
    except EpsformerError as error:
        assert len(str(error).encode()) < 1000
        assert "\n" not in str(error)
        return True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", EpsformerWarning)
        x = model.data.problem.lo
        assert model(x, runtime="reference").shape == (model.tokens, model.outputs)
        assert len(model.trace(x).rows[-1]) == model.width
    assert model.method in repr(model)
    model.save(path)
    return False


def places(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("case", CASES)
def test_edited_documents(case, tmp_path):
    path, draw, refused = tmp_path / "m", random.Random(case), 0
    file.save(random_data(case), path)
    original, tensors = read(path)
    for _ in range(ROUNDS):
        document = copy.deepcopy(original)
        everywhere = list(places(document))
        holder, key = draw.choice(everywhere)
        other, other_key = draw.choice(everywhere)
        holder[key] = draw.choice([*VALUES, *[copy.deepcopy(other[other_key])] * 6])
        if draw.random() < 0.15:
            del holder[key]
        write(path, document, tensors)
        refused += is_refused(path)
    assert ROUNDS / 2 < refused < ROUNDS


@pytest.mark.parametrize("case", CASES)
def test_damaged_bytes(case, tmp_path):
    path, draw, refused = tmp_path / "m", random.Random(case), 0
    file.save(random_data(case), path)
    original = path.read_bytes()
    header = 8 + int.from_bytes(original[:8], "little")
    for _ in range(ROUNDS):
        damaged = bytearray(original)
        at = draw.randrange(draw.choice([16, header, header, header, len(original)]))
        if draw.random() < 0.1:
            del damaged[at : draw.choice([at + 1, None])]
        else:
            damaged[at] = draw.choice([draw.randrange(256), *b"0189-e"])
        path.write_bytes(damaged)
        refused += is_refused(path)
    assert ROUNDS / 2 < refused < ROUNDS

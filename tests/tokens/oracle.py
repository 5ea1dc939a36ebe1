"""A model's plain forward pass against the interpreter, on every sequence. No table is used."""

from itertools import product

import numpy as np

from epsformer import rasp
from epsformer.rasp.expressions import in_order, kind_of
from epsformer.rasp.interpreter import _apply
from epsformer.runtime import reference


def expected(program, sequence, causal):
    """The interpreter's result, or None where the manual calls the program undefined."""
    done, mask = {}, np.tri(len(sequence), dtype=bool) | (not causal)
    for node in in_order(program):
        args = [done[id(child)] for child in node.children]
        try:
            result = _apply(node, args, list(sequence))
        except (ArithmeticError, TypeError, ValueError, LookupError):
            return None
        if issubclass(kind_of(node), rasp.Selector):
            result = (np.array(result) & mask).tolist()
        elif isinstance(node, rasp.Aggregate):
            chosen = [[v for v, on in zip(args[1], row, strict=True) if on] for row in args[0]]
            if rasp.is_numerical(node):
                if not all(map(_is_number, [*result, *(v for row in chosen for v in row)])):
                    return None
            elif any(len({(type(v), v) for v in row}) > 1 for row in chosen):
                return None
            else:
                result = [row[0] if row else node.default for row in chosen]
        done[id(node)] = result
    return None if rasp.is_numerical(program) and not all(map(_is_number, result)) else result


def _is_number(value):
    return isinstance(value, int | float)


def outputs(data, sequences):
    """Of equally long sequences."""
    program, weights = data.problem.token_program, data.weights
    ids = np.array([[program.start, *map(program.vocab.index, s)] for s in sequences])
    stream = reference.forward(weights, weights.embed[ids], weights.width)
    return [program.decode(logits) for logits in stream[:, 1:] @ weights.unembed.T]


def every_sequence(vocab, tokens):
    """A list for each length."""
    return [list(product(vocab, repeat=n)) for n in range(1, tokens + 1)]


def some_sequences(vocab, tokens, count=20, seed=0):
    """Uniform ones, and ones of few distinct tokens, at a few lengths."""
    rng, vocab = np.random.default_rng(seed), list(vocab)

    def draw(n):
        pool = rng.choice(len(vocab), rng.choice([1, 2, 3, 4 * len(vocab)]))
        return tuple(vocab[k] for k in rng.choice(pool, n))

    return [[draw(n) for _ in range(count)] for n in sorted({1, tokens // 2 + 1, tokens})]


def truths(program, batches, causal):
    """For each batch, the sequences on which the program is defined, with its results."""
    found = ([(s, expected(program, s, causal)) for s in batch] for batch in batches)
    return [kept for pairs in found if (kept := [(s, y) for s, y in pairs if y is not None])]


def first_error(data, known, bound):
    """A sequence on which the model is wrong, with both results, or None."""
    for pairs in known:
        for (sequence, truth), got in zip(pairs, outputs(data, [s for s, _ in pairs]), strict=True):
            if data.problem.token_program.numerical:
                right = np.abs(np.subtract(got, truth)).max() <= bound
            else:
                right = got == truth
            if not right:
                return sequence, truth, got
    return None


def assert_right(model, program, batches=None):
    """Returns the number of sequences compared. None of them may be called undefined."""
    stored = model.data.problem.token_program
    batches = batches or every_sequence(stored.vocab, stored.tokens)
    known = truths(program, batches, stored.causal)
    assert first_error(model.data, known, model.certificate.bound) is None
    assert not any(stored.undefined(stored.ids(s)) for pairs in known for s, _ in pairs)
    return sum(map(len, known))

"""The public Model."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from epsformer.api.exports import Exports
from epsformer.api.inputs import InputCheck
from epsformer.api.running import Runner
from epsformer.api.tokens import TokenRunner
from epsformer.api.trace import Trace, record
from epsformer.errors import EpsformerError
from epsformer.files import PathLike, atomic, require_writable
from epsformer.model import file
from epsformer.model.data import ModelData
from epsformer.problem.limits import MAX_SEED
from epsformer.problem.text import function_text, lengths_text
from epsformer.problem.values import path_name, shown, whole_number
from epsformer.text import clip

if TYPE_CHECKING:
    from epsformer.export.runtime_check import RuntimeCheck
    from epsformer.interpret import Circuit


class Model(Exports):
    """A Transformer and its certificate, from `compile` or `load`. It cannot be changed."""

    __slots__ = ("__weakref__", "_circuit", "_inputs", "_runner", "_tokens")

    def __init__(self, data: ModelData) -> None:
        for array in (*data.weights.tensors().values(), *data.extras.values()):
            array.setflags(write=False)
        self._data = data
        self._circuit: Circuit | None = None
        self._inputs = InputCheck(data.problem)
        self._runner = Runner(data)
        self._tokens = None if data.problem.token_program is None else TokenRunner(data)

    def __call__(self, x: ArrayLike, runtime: str = "auto") -> Any:
        """The forward pass: (batch, n, d) -> (batch, n, k), or (n, d) -> (n, k).

        A token model takes text or a list of tokens, or a list of those, and gives a list with a
        value for each token.

        ``runtime`` is "kernel", "reference" or "multiprecision"; "auto" is the kernel unless the
        certificate needs more than float64. Warns, once, if x is outside the certified region.
        """
        if self._tokens is not None:
            return self._tokens(x, runtime)
        batch, single = self._inputs.accept(x)
        y = self._runner(batch, runtime)
        return y[0] if single else y

    def generate(self, prompt: str | Sequence[Any], count: int | None = None) -> list[Any]:
        """The ``count`` tokens that a causal token model adds to ``prompt``, one after another.

        By default they fill the sequence up to `tokens`. An output of None ends them early.
        """
        return self._token_runner("generate").generate(prompt, count)

    def circuit(self) -> "Circuit":
        """The nodes, edges and variables that the checker finds in the weights."""
        from epsformer.interpret import circuit

        self._circuit = self._circuit or circuit(self._data)
        return self._circuit

    def intervene(self, x: ArrayLike, swaps: Mapping[str, ArrayLike]) -> Any:
        """The output on x, with each variable named in ``swaps`` as it is on that other input."""
        from epsformer.interpret import intervene

        if not isinstance(swaps, Mapping):
            raise EpsformerError(
                f"swaps must map the names of variables to other inputs, got {shown(swaps)}"
            )
        accept = (self._tokens or self._inputs).accept
        batch, single = accept(x)
        y = intervene(self.circuit(), batch, {name: accept(o)[0] for name, o in swaps.items()})
        return y[0] if single else y

    def disguise(self, seed: int = 0) -> "Model":
        """A token model with the same function, in a rotated basis and with decoys."""
        from epsformer.constructions.tokens import disguise

        self._token_runner("be disguised")
        return Model(disguise(self._data, whole_number("seed", seed, 0, MAX_SEED)))

    def _token_runner(self, deed: str) -> TokenRunner:
        if self._tokens is None:
            raise EpsformerError(f"only a token model can {deed}, and this one takes numbers")
        return self._tokens

    def ideal(self, x: ArrayLike) -> NDArray[Any]:
        """The idealised network of a `proof` model, with hardmax and gates that jump."""
        if self.method != "proof":
            raise EpsformerError(
                "only a model of method 'proof' has an idealised network, and this one's method "
                f"is {self.method!r}"
            )
        batch, single = self._inputs.accept(x)
        y = self._runner.ideal(batch)
        return y[0] if single else y

    def trace(self, x: ArrayLike, by: str = "stage") -> Trace:
        """The residual stream at the input and after each "stage" or each "block"."""
        if self._tokens is not None:
            return self._tokens.trace(x, by)
        return record(self._data, *self._inputs.accept(x), by)

    def save(self, path: PathLike) -> None:
        """Write one safetensors file. If that fails, an earlier file at ``path`` stays whole."""
        file.save(self._data, path)

    def report(
        self, path: PathLike, sample: ArrayLike | None = None, title: str | None = None
    ) -> None:
        """Write a self-contained HTML page that steps ``sample`` (n, d) through the model."""
        from epsformer.report import render

        require_writable(path_name("path", path))
        if sample is not None and self._tokens is None:
            sample = self._inputs.one(sample)
        page = render(self._data, sample, title)
        with atomic(path) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")

    def check_runtime(
        self, run: Callable[[Any], Any], *, samples: int = 256, seed: int = 0
    ) -> "RuntimeCheck":
        """Test ``run``, which is called like this model, at seeded inputs of every length.

        The result is true if it kept the bound there, and prints what was found.
        """
        from epsformer.export.runtime_check import check_runtime

        return check_runtime(self._data, self, run, samples, seed)

    def __repr__(self) -> str:
        text = " ".join(function_text(self._data.problem).split())
        n = lengths_text(self.lengths)
        shape = f"{self.method}, ({n}, {self.features}) -> ({n}, {self.outputs})"
        if self.vocab is not None:
            shape = f"{n} tokens from a vocabulary of {len(self.vocab):,}"
        return (
            f"<epsformer.Model of {clip(text, 60)}: {shape}, "
            f"depth {self.depth:,}, width {self.width}, {self.certificate}>"
        )

    def _repr_html_(self) -> str:
        from epsformer.report import notebook_html

        return notebook_html(self._data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._data,)

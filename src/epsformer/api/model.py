"""The public Model."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike, NDArray

from epsformer.api.exports import Exports
from epsformer.api.inputs import InputCheck
from epsformer.api.listing import program_lines
from epsformer.api.running import Runner
from epsformer.api.tokens import TokenRunner
from epsformer.api.trace import Trace, record
from epsformer.errors import EpsformerError
from epsformer.files import PathLike, atomic, require_writable
from epsformer.model import file
from epsformer.model.certificate import Certificate
from epsformer.model.data import ModelData, Stage
from epsformer.model.weights import Weights
from epsformer.problem import Architecture, Method
from epsformer.problem.limits import MAX_SEED
from epsformer.problem.text import function_text, lengths_text
from epsformer.problem.values import path_name, whole_number
from epsformer.text import clip

if TYPE_CHECKING:
    from epsformer.export.runtime_check import RuntimeCheck


class Model(Exports):
    """A Transformer and its certificate, from `compile` or `load`. It cannot be changed."""

    __slots__ = ("__weakref__", "_inputs", "_runner", "_tokens")

    def __init__(self, data: ModelData) -> None:
        for array in (*data.weights.tensors().values(), *data.extras.values()):
            array.setflags(write=False)
        self._data = data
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

    @property
    def data(self) -> ModelData:
        """Everything that the model's file holds."""
        return self._data

    @property
    def certificate(self) -> Certificate:
        return self._data.certificate

    @property
    def weights(self) -> Weights:
        """Read-only arrays; ``weights.tensors()`` has them under their names in the file."""
        return self._data.weights

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Ranges of blocks, in order, and what each is for."""
        return self._data.stages

    @property
    def depth(self) -> int:
        """L, the number of blocks."""
        return self._data.weights.depth

    @property
    def width(self) -> int:
        """D, the number of rows in the residual stream."""
        return self._data.weights.width

    @property
    def architecture(self) -> Architecture:
        """The heads, their size, and the feed-forward units of each block."""
        return self._data.weights.architecture

    @property
    def causal(self) -> bool:
        """Whether token j attends to tokens 0 to j only."""
        return self._data.weights.causal

    @property
    def lengths(self) -> range:
        """The numbers of tokens that the model takes and the certificate covers."""
        return self._data.problem.lengths

    @property
    def vocab(self) -> tuple[Any, ...] | None:
        """The tokens that a token model reads; None for a model of numbers."""
        program = self._data.problem.token_program
        return None if program is None else program.vocab

    @property
    def program(self) -> str:
        """The steps that a circuit or a token model computes, as text to read."""
        return "\n".join(program_lines(self._data))

    @property
    def tokens(self) -> int:
        """The longest of `lengths`."""
        return self._data.problem.tokens

    @property
    def features(self) -> int:
        return self._data.problem.features

    @property
    def outputs(self) -> int:
        return self._data.problem.outputs

    @property
    def method(self) -> Method:
        return self._data.problem.method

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

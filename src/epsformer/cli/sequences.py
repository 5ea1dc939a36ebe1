"""``generate``, and ``run`` for a token model."""

from typing import Annotated

from typer import Argument, Option

import epsformer
from epsformer.cli.options import ModelPath
from epsformer.cli.terminal import progress_bar, say, say_fields

_PIECE = 256  # sequences between two looks at the progress bar


def generate(
    model: ModelPath,
    prompt: Annotated[
        list[str],
        Argument(metavar="PROMPT", help="Characters, or tokens between spaces."),
    ],
    count: Annotated[
        int | None,
        Option("--count", metavar="N", help="How many tokens. Default: as many as fit."),
    ] = None,
) -> None:
    """Continue a sequence with a causal token model, and print the new tokens."""
    from epsformer.datafiles.sequences import sequence_text, spelled

    loaded = epsformer.load(model)
    text = " ".join(prompt)
    made = loaded.generate(sequence_text(text, loaded.vocab) if loaded.vocab else text, count)
    say(*spelled([made], loaded.vocab or ()))


def run_sequences(model: "epsformer.Model", source: str, output: str | None) -> None:
    """Run a token model on each line of ``source``. A message about a sequence names its line."""
    from epsformer.api.tokens import TokenRunner
    from epsformer.cli.summary import saved_field
    from epsformer.datafiles import sequences

    vocab = model.vocab or ()
    if output is not None:
        sequences.require_text_output(output)
    with progress_bar("reading") as progress:
        texts = sequences.read_sequences(source, vocab)
        lines = list(texts)
        runner = TokenRunner(model.data, lambda index: f"line {lines[index]}")
        batch = runner.accept_all(list(texts.values()))
        results = []
        for start in range(0, len(batch), _PIECE):
            progress("running", start, len(batch))
            results += runner.outputs(batch[start : start + _PIECE], "auto")
    if output is None:
        for line in sequences.spelled(results, vocab):
            say(line)
        return
    sequences.write_sequences(output, results, vocab)
    certificate = ("certificate", str(model.certificate))
    say_fields([("sequences", f"{len(results):,}"), certificate, saved_field(output)])

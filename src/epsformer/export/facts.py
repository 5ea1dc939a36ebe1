"""What an exported file says about its model, as lines of plain text."""

from epsformer.model.data import ModelData
from epsformer.problem.text import architecture_text, box_text, function_text, lengths_text
from epsformer.program.tokens import TokenProgram
from epsformer.text import clip, printable


def facts(data: ModelData) -> list[str]:
    """The function, its domain, the model's size and the certificate. No line holds a break."""
    problem, certificate, weights = data.problem, data.certificate, data.weights
    program, lengths = problem.token_program, lengths_text(problem.lengths)
    lines = [f"function: {function_text(problem)}"]
    if program is not None:
        lines.append(f"shape: {lengths} tokens in, one value for each out")
        lines.append(f"vocabulary: {clip(' '.join(map(str, program.vocab)), 1000)}")
    else:
        lines.append(
            f"shape: {lengths} tokens, {problem.features} features in, {problem.outputs} out"
        )
        if problem.table is None:
            lines.append(f"domain: {box_text(problem)}")
    if problem.where is not None:
        lines.append(f"where: {problem.where}")
    lines += [
        f"model: method {problem.method}, {weights.depth} blocks, width {weights.width}",
        f"architecture: {architecture_text(weights.architecture)}" + ", causal" * weights.causal,
        f"certificate: {certificate}",
        f"region: {certificate.region}",
        *(
            f"error from {name}: {certificate.format_error(share, name)}"
            for name, share in certificate.terms.items()
        ),
        *(f"note: {note}" for note in certificate.notes),
    ]
    return [printable(line) for line in lines]


def label_names(program: TokenProgram) -> list[str]:
    """A different name for each output of a token program."""
    if program.numerical:
        return ["value"]
    names = [str(label) for label in program.labels]
    return names if len(set(names)) == len(names) else [repr(label) for label in program.labels]


def fenced(lines: list[str]) -> str:
    """A Markdown code block that none of ``lines`` can close: each starts with its label."""
    return "\n".join(["```text", *lines, "```"])

"""Tables and verdicts, as the benchmarks print them."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """A Markdown table, after an empty line."""
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"

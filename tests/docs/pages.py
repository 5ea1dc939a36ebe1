"""The manual's pages, and each page's snippets as one script."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n]*\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)

# Worker processes import the script again, and must not repeat its commands.
SHELL = """\
def _shell(command, status):
    import subprocess
    if __name__ == "__main__":
        found = subprocess.run(["bash", "-o", "pipefail", "-c", command]).returncode
        assert found == status, f"exit status {found}, not {status}: {command}"
"""


def commands(block):
    """Each command of a console block, with the exit status that the output shown implies."""
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        heredoc = re.match(r".*<< ?['\"]?(\w+)['\"]?.*\n(?:.*\n)*?\1\n", entry)
        command = (heredoc or re.match(r"(?:.*\\\n)*.*\n", entry))[0]
        shown = entry[len(command) :]
        failed = re.search(r"^(error|check failed):", shown, re.MULTILINE)
        yield command, {None: 0, "check failed": 1, "error": 2}[failed and failed[1]]


def script(text):
    """The python and console blocks of a page, in order; empty if it has none."""
    parts = []
    for _, _, language, body in FENCE.findall(text):
        block = textwrap.dedent(body)
        if language == "python":
            parts.append(block)
        elif language == "console":
            calls = [f"_shell({command!r}, {status})\n" for command, status in commands(block)]
            assert calls, f"a console block has no line that starts with '$ ':\n{block}"
            parts += calls
    return "\n".join([SHELL, *parts]) if parts else ""

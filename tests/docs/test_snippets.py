"""Every snippet of the manual and every example runs."""

import importlib.util
import os
import re
import subprocess
import sys
import sysconfig

import pytest

from tests.docs.pages import PAGES, ROOT, commands, script

EXTRAS = {
    *("dask", "distributed", "maraboupy", "onnx", "onnxruntime"),
    *("torch", "transformer_lens", "transformers", "vnnlib"),
}


def run_script(path, folder):
    search = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": search, "EPSFORMER_TRACEBACK": "1", "MPLBACKEND": "Agg"}
    done = subprocess.run(
        [sys.executable, path], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
        capture_output=True, text=True, timeout=600,
    )  # fmt: skip
    if done.returncode and re.search("No module named|pip install", done.stderr):
        named = EXTRAS & set(re.findall(r"\w+", done.stderr.replace("-", "_")))
        if missing := sorted(name for name in named if importlib.util.find_spec(name) is None):
            pytest.skip(f"needs {', '.join(missing)}")
    assert done.returncode == 0, f"{done.stdout[-2000:]}\n{done.stderr[-4000:]}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_page_runs(page, tmp_path):
    path = tmp_path / "snippets_of_the_page.py"
    path.write_text(script(page.read_text("utf-8")), "utf-8")
    run_script(path, tmp_path)


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_runs(example, tmp_path):
    run_script(example, tmp_path)


def test_commands_are_told_from_their_output():
    block = "$ a \\\n  b\nshown\n$ cat > f <<'EOF'\n1\nEOF\n$ c\nerror: no\n"
    assert list(commands(block)) == [
        ("a \\\n  b\n", 0),
        ("cat > f <<'EOF'\n1\nEOF\n", 0),
        ("c\n", 2),
    ]


@pytest.mark.parametrize(
    "page", ["```python\n1 / 0\n```\n", "- a\n  ```console\n  $ false\n  ```\n"]
)
def test_a_failing_snippet_fails(page, tmp_path):
    (tmp_path / "page.py").write_text(script(page))
    with pytest.raises(AssertionError, match=r"ZeroDivisionError|exit status 1"):
        run_script(tmp_path / "page.py", tmp_path)

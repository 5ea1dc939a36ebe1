"""Build a verification benchmark with known answers, in two tiers, and try Marabou on one.

    python examples/verification_benchmark.py [FOLDER]

Verifiers manage about ten blocks. The answers are known at any depth, so the deep tier measures
progress. Needs: pip install ".[onnx]", and optionally maraboupy.
"""

import csv
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import epsformer

small = epsformer.compile("x * mean(x)", tokens=3, domain=(-1, 1), eps=0.01, dtype="float32")
deep = epsformer.compile("exp(x) / sum(exp(x))", tokens=4, domain=(-2, 2), eps=1e-6)

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "benchmark")
deep.to_vnnlib(folder, instances=6, small=small)
print(f"Wrote {folder}, with tiers of {small.depth} and {deep.depth} blocks.")

if find_spec("maraboupy"):
    with warnings.catch_warnings(action="ignore"):  # about TensorFlow, which is not needed
        from maraboupy import Marabou

    options = Marabou.createOptions(verbosity=0, timeoutInSeconds=60)
    for known in csv.DictReader((folder / "answers.csv").read_text().splitlines()):
        if int(known["blocks"]) <= 10:
            network = Marabou.read_onnx(str(folder / known["onnx"]))
            query = folder / "vnnlib-1.0" / f"{known['name']}.vnnlib"
            found = network.solve(verbose=False, options=options, propertyFilename=str(query))[0]
            print(f"{known['name']}: the answer is {known['answer']}, and Marabou says {found}")
else:
    print("To have a verifier answer the small tier: pip install maraboupy")

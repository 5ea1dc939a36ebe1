"""The kernel against its peers on wide circuits, measured as in `benchmarks.kernel`.

    python -m benchmarks.kernel_wide

The peers multiply by each block's matrices, whole or cut down to the rows in use. Unlike the kernel
they do not share a dot product among units.
"""

from benchmarks.kernel import circuit_cases, report

if __name__ == "__main__":
    report(circuit_cases("wide"))

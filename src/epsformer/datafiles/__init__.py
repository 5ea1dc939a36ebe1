"""CSV, TSV, NPY and NPZ files as people save them: tables to compile and samples to run.

A file gives the same numbers as its clean form, or a refusal with the line, the value and the fix.
"""

from epsformer.datafiles.samples import Samples, read_samples
from epsformer.datafiles.tables import read_table
from epsformer.datafiles.writing import (
    output_header,
    require_output,
    write_rows,
    write_samples,
)

__all__ = [
    "Samples",
    "output_header",
    "read_samples",
    "read_table",
    "require_output",
    "write_rows",
    "write_samples",
]

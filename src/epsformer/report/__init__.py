"""A self-contained HTML page about a model, in which a reader can run it.

`page` fills the templates in ``assets``. Its script gets an `outline` of the model, and then either
the weights (`live`) or, if they are too large, a `recording` of a sample. `measure` compares the
model with its `target`, and `figures` draws that. `words` spells out the certificate, `grid`
describes a mesh, and `diagram` lays out a circuit.
"""

from epsformer.report.page import notebook_html, render

__all__ = ["notebook_html", "render"]

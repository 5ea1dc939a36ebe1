"""A self-contained HTML page about a model.

`running` runs the weights. `measure` compares them with the target, and `figures` draws that.
`steps` follows one sample through the stages, and `walk` through the proof. `words` spells out the
certificate, and `page` fills the template in ``assets``.
"""

from epsformer.report.page import notebook_html, render

__all__ = ["notebook_html", "render"]

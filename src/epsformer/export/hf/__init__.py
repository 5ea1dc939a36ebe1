"""A folder that stock Hugging Face classes load. Writing it needs no extra."""

from epsformer.export.hf.writing import to_hf

__all__ = ["to_hf"]

"""A model as an ONNX file."""

from epsformer.export.onnx.batched import to_onnx

__all__ = ["to_onnx"]

"""A verification benchmark whose answers are known, in the layout of VNN-COMP."""

from epsformer.export.vnnlib.benchmark import SMALL_TIER_BLOCKS, is_small_tier, to_vnnlib

__all__ = ["SMALL_TIER_BLOCKS", "is_small_tier", "to_vnnlib"]

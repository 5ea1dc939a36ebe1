"""From a NumPy callable to a graph."""

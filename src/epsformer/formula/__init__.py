"""The function f as an expression graph: parse, trace, evaluate, enclose, symmetry."""

"""The three ways from a problem to weights: proof, compact and circuit."""

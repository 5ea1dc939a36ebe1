"""Gadgets: the units and heads that compute one step. Each takes forms over virtual rows."""

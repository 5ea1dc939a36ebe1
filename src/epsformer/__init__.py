"""Compile a function to Transformer weights, with a certificate of the error."""

"""The public functions and the public Model."""

"""A graph as a straight-line program that every token runs at once.

This is the specification of a `circuit` model: the compiler builds one gadget for each step, and
the checker confirms each gadget against its step. Saved claims follow the steps in order, so a
change to the steps that a graph lowers to is a change of the file format.
"""

"""What a model must compute, as a program that every token runs at once.

`elaborate` reads a graph as a program, and makes no choices. `rules` are the only way to change
one. The compiler builds a gadget for each step of the result, and the checker confirms each gadget
against its step. A file keeps the calls of rules, by the index of each step. So elaboration, the
normal forms of `algebra` and `pairs`, and each existing rule are part of the file format.
"""

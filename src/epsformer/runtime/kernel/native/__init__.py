"""The part of the kernel that Numba compiles.

Functions here take a tile as a pointer to its first row, and ``stride``, the distance between
rows. They work on whole vectors, so they also compute in a few columns past the last token.
Every row has room for that, and nothing that is returned depends on those columns.
"""

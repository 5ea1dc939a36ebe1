"""Limits on formulas and graphs. Each lies above real use, and is checked before the work."""

MAX_LENGTH = 200_000  # characters of a formula
MAX_NESTING = 100  # brackets, signs and powers inside one another
MAX_NAME = 100  # characters of a value's name
MAX_NODES = 50_000  # operations of a graph
MAX_TOKENS = 10_000
MAX_RANK = 8  # axes of one array
MAX_ENTRIES = 2**22  # of one array, for one input
MAX_WORK = 2**26  # entries of all of a graph's arrays together
MAX_PRODUCTS = 2**32  # multiplications in all of a graph's matrix products together
MAX_CONSTANTS = 2**25  # entries of all constants and index lists together

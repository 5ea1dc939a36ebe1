"""The largest requests that are accepted."""

MAX_FEATURES = 1_024  # of a token, in the input and in the output
MAX_SAMPLE_VALUES = 250_000  # tokens × features
MAX_MESH = 10**9
MAX_SEED = 2**63 - 1
MAX_TABLE_ENTRIES = 4_000_000  # rows × tokens
MAX_TABLE_VALUES = 32_000_000  # numbers in a table's inputs, and again in its outputs
MAX_HEADS = 256
MAX_HEAD_SIZE = 4_096
MAX_UNITS = 16_384
MAX_FIT_INPUTS = 6
MAX_CALLS = 10**9  # to a black box

# Over a range of lengths the function is read at each. These count the longest, times the lengths.
MAX_RANGE_OPERATIONS = 2**21
MAX_RANGE_CONSTANTS = 2**32  # entries of a formula's constants and index lists
MAX_RANGE_ENTRIES = 2**30  # of all the arrays of a callable, which is also run at each length
MAX_RANGE_STORED = 2**25  # constants and indices of a callable, which its file keeps
MAX_GRAPH_BYTES = 2**26  # the JSON of one of those graphs

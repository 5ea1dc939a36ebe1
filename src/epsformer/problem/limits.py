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

"""``python -m epsformer``."""

import sys

from epsformer.cli import main

if __name__ == "__main__":
    sys.exit(main())

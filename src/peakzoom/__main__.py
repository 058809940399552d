"""`python -m peakzoom` is the `peakzoom` command."""

import sys

from peakzoom.cli import main

if __name__ == "__main__":
    sys.exit(main())

"""`python -m proxim` runs the command line."""

import sys

from proxim.cli import main

if __name__ == "__main__":
    sys.exit(main())

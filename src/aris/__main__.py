"""``python -m aris`` is the ``aris`` command."""

import sys

from aris.cli import main

if __name__ == "__main__":
    sys.exit(main())

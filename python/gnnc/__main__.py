"""The `gnnc` command of a pip installation."""

import os
import signal
import sys

from gnnc.commands import GnncError, find_compiler


def main() -> None:
    # Python ignores these, and the compiler would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(find_compiler(), ["gnnc", *sys.argv[1:]])
    except (GnncError, OSError) as problem:
        sys.exit(f"gnnc: error: {problem}")


if __name__ == "__main__":
    main()

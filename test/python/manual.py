"""Finds and runs the examples in the manual.

python3 test/python/manual.py PAGE HEADING prints a section's code.
"""

import contextlib
import re
import sys
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def blocks(page, heading):
    """The (language, code) of each block from the heading to the next."""
    found, inside = [], False
    pattern = r"^```(\w*)\n(.*?)^```$|^#+ ([^\n]*)$"
    for language, code, title in re.findall(pattern, (DOCS / page).read_text(), re.M | re.S):
        if title:
            inside = title == heading
        elif inside:
            found.append((language, code))
    if not found:
        raise LookupError(f"{page} has no code under {heading!r}")
    return found


def run(heading, folder, page="python.md"):
    """Runs a section of a page, and returns its variables. A model's first line names it."""
    variables = {}
    with contextlib.chdir(folder):
        for language, code in blocks(page, heading):
            if language == "gnn":
                Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
            else:
                exec(compile(code, f"{page}: {heading}", "exec"), variables)
    return variables


if __name__ == "__main__":
    print("".join(code for _, code in blocks(*sys.argv[1:])), end="")

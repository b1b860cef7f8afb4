"""Prints docs/ops.md: mlir-tblgen's reference of the dialect, without its C++ details."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LLVM = Path(os.environ.get("GNNC_LLVM_ROOT") or "/usr/lib/llvm-22")
TITLE = """\
# The gnn dialect

`python3 scripts/op_reference.py > docs/ops.md` makes this page from `dialect/*.td`.
"""


def main() -> None:
    command = [f"{LLVM}/bin/mlir-tblgen", "-gen-dialect-doc", f"-I{ROOT}", f"-I{LLVM}/include"]
    text = subprocess.check_output([*command, f"{ROOT}/dialect/GnnStepOps.td"], text=True)
    body, enums = text.split("Dialect\n", 1)[1].split("## Enums\n")
    for unwanted in (
        r"^#### .*\n(?:(?!#).*\n)*",
        r"^(?:Traits:|Interfaces:|Effects:|\[TOC\]|Syntax:).*\n",
        r" \(::gnnc::\S+\)$",
        r"^operation ::= ",
    ):
        body = re.sub(unwanted, "", body, flags=re.MULTILINE)
    print(TITLE + re.sub(r"\n{3,}", "\n\n", body) + "## Enums\n\n| Enum | Cases |\n|---|---|")
    for enum in enums.split("\n### ")[1:]:
        cases = re.findall(r"` \| (\S+) \|$", enum, flags=re.MULTILINE)
        print(f"| `{enum.split()[0]}` | `{' '.join(cases)}` |")


if __name__ == "__main__":
    main()

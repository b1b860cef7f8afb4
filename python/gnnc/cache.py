"""Compiled code, in the cache that `gnnc run` keeps on disk."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from gnnc.commands import call, find_compiler, operand


def compiled(source: Path | str, flags: Sequence[str], name: str) -> Path:
    """What `gnnc compile` makes of a file or of a program's text. A library is called `name`."""
    words = ["compile", "--cached", f"--output={name}", *flags]
    if isinstance(source, Path):
        return Path(call(find_compiler(), [*words, operand(source)], quiet=True).rstrip("\n"))
    with tempfile.TemporaryDirectory(prefix="gnnc-") as folder:
        # The path is part of the cache's key, so it is the same for every text.
        Path(folder, "model.gnn").write_text(source, encoding="utf-8")
        found = call(find_compiler(), [*words, "model.gnn"], quiet=True, cwd=folder)
    return Path(found.rstrip("\n"))

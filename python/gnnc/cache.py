"""Compiled code, in the cache that `gnnc run` keeps on disk."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from gnnc.commands import call, find_compiler, operand

#: The relative path and the bytes of each of a program's files, from that of its model.
Sources: TypeAlias = tuple[tuple[str, bytes], ...]


def ask(source: Path | str | Sources, flags: Sequence[str]) -> str:
    """What `gnnc compile` prints for a file, for a program's text or for several files."""
    if isinstance(source, Path):
        return call(find_compiler(), ["compile", *flags, operand(source)], quiet=True)
    files = (("model.gnn", source.encode()),) if isinstance(source, str) else source
    with tempfile.TemporaryDirectory(prefix="gnnc-") as folder:
        for name, content in files:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        # The path is part of the cache's key, so it does not name the folder.
        words = ["compile", *flags, operand(files[0][0])]
        return call(find_compiler(), words, quiet=True, cwd=folder)


def compiled(source: Path | str | Sources, flags: Sequence[str], name: str) -> Path:
    """What `gnnc compile` makes of it. A library is called `name`."""
    return Path(ask(source, ["--cached", f"--output={name}", *flags]).rstrip("\n"))

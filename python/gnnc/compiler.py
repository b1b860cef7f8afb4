"""The compiler's commands."""

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

from gnnc.commands import PathLike, call, find_compiler, flags, operand
from gnnc.tables import Data, on_disk
from gnnc.trainer import Trainer


def _literal(value: object) -> str:
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    return str(value).lower()


def define_flags(defines: Mapping[str, object] | None) -> list[str]:
    return [f"-D{name}={_literal(value)}" for name, value in (defines or {}).items()]


def compile(
    model: PathLike,
    output: PathLike | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    quiet: bool = False,
    **options: object,
) -> Trainer:
    """Compiles a .gnn file. Without `output`, the executable lasts as long as the result."""
    if output is None:
        folder = Path(tempfile.mkdtemp(prefix="gnnc-"))
        trainer = Trainer(folder / "trainer", quiet)
        weakref.finalize(trainer, shutil.rmtree, folder, ignore_errors=True)
    else:
        trainer = Trainer(output, quiet)
    words = [operand(model), *flags({"output": trainer.path, **options}), *define_flags(defines)]
    call(find_compiler(), ["compile", *words], quiet)
    return trainer


def compile_text(
    text: str,
    output: PathLike | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    quiet: bool = False,
    **options: object,
) -> Trainer:
    """Compiles a program given as text. Its imports need absolute paths."""
    with tempfile.TemporaryDirectory(prefix="gnnc-") as folder:
        model = Path(folder, "model.gnn")
        model.write_text(text, encoding="utf-8")
        return compile(model, output, defines=defines, quiet=quiet, **options)


def _source_flags(options: dict[str, object]) -> list[str]:
    # Each marker needs a flag of its own, even if it is a number.
    if isinstance(markers := options.get("missing"), list | tuple):
        options = options | {"missing": [str(marker) for marker in markers]}
    return flags(options)


def init(data: Data, *, quiet: bool = False, **options: object) -> str:
    """The text of a first model for the data."""
    with on_disk(data) as path:
        return call(find_compiler(), ["init", operand(path), *_source_flags(options)], quiet)


def import_data(
    source: Data,
    store: PathLike,
    *,
    defines: Mapping[str, object] | None = None,
    quiet: bool = False,
    **options: object,
) -> str:
    """Converts data to a store, and returns the description of what that holds."""
    with on_disk(source) as path:
        words = [
            operand(path),
            *_source_flags({"output": store, **options}),
            *define_flags(defines),
        ]
        return call(find_compiler(), ["import", *words], quiet)

"""What a program takes and gives as a layer, and its compiled code."""

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from gnnc.cache import Sources, ask, compiled
from gnnc.commands import PathLike, find_compiler

#: One differentiation: the outputs that have seeds, and the keys of the inputs that get gradients.
Order: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]

_AS_LAYER = "--forward-backward"


class Value(NamedTuple):
    """Floats, known by the key of a slot. `set` is empty if all rows share them."""

    key: str
    set: str
    shape: tuple[int, ...]
    built: bool = False
    #: Of an output that is a category.
    categories: int = 0
    reversed: bool = False

    @property
    def name(self) -> str:
        return self.key.partition(" ")[2]


class Index(NamedTuple):
    """Integers for each row of a table. With no `field` they are both ends of its edges."""

    table: str
    field: str
    least: int = 0
    categories: int = 0


@dataclass(frozen=True)
class Source:
    """A copy of a program's files, so that a later change to them makes no difference."""

    files: Sources
    flags: tuple[str, ...] = ()

    @staticmethod
    def of_text(text: str, flags: Sequence[str] = ()) -> "Source":
        return Source((("model.gnn", text.encode()),), tuple(flags))

    @staticmethod
    def of_file(path: PathLike, flags: Sequence[str] = ()) -> "Source":
        found = json.loads(ask(Path(path), [_AS_LAYER, "--interface", *flags]))
        names = [os.fspath(path), *found["files"]]
        # An import starts from the path by which its importer was reached, links and all.
        paths = list(dict.fromkeys(Path(os.path.normpath(Path(n).absolute())) for n in names))
        root = os.path.commonpath([each.parent for each in paths])
        files = tuple((str(each.relative_to(root)), each.read_bytes()) for each in paths)
        return Source(files, tuple(flags))


def _value(described: dict[str, Any]) -> Value:
    return Value(**described)._replace(shape=tuple(described["shape"]))


class Interface:
    """Get one from `interface_of`. Its lists are in the order that a call takes and gives."""

    def __init__(self, source: Source, evaluating: bool) -> None:
        self.source, self.evaluating = source, evaluating
        self._flags = [_AS_LAYER, *source.flags, *["--evaluating"] * evaluating]
        found = json.loads(ask(source.files, [*self._flags, "--interface"]))
        #: `runtime/abi/Model.h`.
        self.declared: dict[str, Any] = found["declared"]
        #: The node sets at the ends of each edge set, and nothing for other tables.
        self.tables: dict[str, list[str]] = found["tables"]
        self.inputs = [_value(each | {"key": key}) for key, each in found["inputs"].items()]
        if found["draws"]:
            self.inputs.append(Value("random", "", (2,)))
        self.outputs = [_value(each) for each in found["outputs"]]
        self.indexes = [Index(table, "") for table, ends in self.tables.items() if ends]
        self.indexes += [self._index(*each) for each in sorted(found["indexes"].values())]
        # Other caches hold this key, and what they keep is right for one compiler only.
        compiler = find_compiler().stat()
        identity = (source, evaluating, compiler.st_size, compiler.st_mtime_ns)
        self.key = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        INTERFACES[self.key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return interface_of, (self.source, self.evaluating)

    def field(self, table: str, name: str) -> dict[str, Any] | None:
        """The declaration of a field, or of the one that a view is derived from."""
        table, name = table.removeprefix("pairs(").removesuffix(")"), name.partition(" (")[0]
        fields = (f for t in self.declared["Tables"] if t["Name"] == table for f in t["Fields"])
        return next((each for each in fields if each["Name"] == name), None)

    def _index(self, table: str, field: str) -> Index:
        if field == "(split)":
            return Index(table, field, -1, 3)
        if declared := self.field(table, field):
            may_be_empty = declared["Label"] or field != declared["Name"]
            return Index(table, field, -may_be_empty, declared["Categories"])
        return Index(table, field)

    def compile(self, device: str, precision: str, orders: Sequence[Order]) -> Path:
        """The file of a layer, from the cache on disk."""
        orders_flag = f"--orders={json.dumps(orders)}"
        flags = [*self._flags, f"--only={device}", f"--precision={precision}", orders_flag]
        return compiled(self.source.files, flags, "layer")


#: By key.
INTERFACES: dict[str, Interface] = {}


@functools.cache
def interface_of(source: Source, evaluating: bool) -> Interface:
    return Interface(source, evaluating)

"""Weights files, as dictionaries of arrays."""

import json
import os
import tempfile
import zlib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from gnnc.columns import to_numpy
from gnnc.commands import PathLike

Arrays: TypeAlias = dict[str, NDArray[Any]]
#: A weights file, a run folder, a `Run`, or arrays by parameter name.
Weights: TypeAlias = PathLike | Mapping[str, Any]

_VERSION_KEY, _CHECKSUM_KEY = "gnnc.format_version", "gnnc.checksum"
_VERSIONS = ("1", "2")
_IDS, _CATEGORIES = "gnnc.ids.", "gnnc.categories."
_ENCODINGS = ("gnnc.fills.", "gnnc.centres.")


class _Saved(Arrays):
    """A file's parameters. It remembers the ids and names that give their rows a meaning."""

    metadata: dict[str, str]
    meanings: Arrays


def _file_of(weights: PathLike) -> Path:
    path = Path(weights)
    for file in (path, path / "best.safetensors", path / "last.safetensors"):
        if file.is_file():
            return file
    raise FileNotFoundError(f"{path} is neither a weights file nor a run folder that has one")


def _checksum(metadata: Mapping[str, str], tensors: Arrays) -> str:
    total = 0
    for key, value in sorted(metadata.items()):
        if key.startswith("gnnc.") and key != _CHECKSUM_KEY:
            total = zlib.crc32(f"{key}\0{value}\0".encode(), total)
    for name in sorted(tensors):
        array = tensors[name]
        kind = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        total = zlib.crc32(f"{name}\0{kind}\0{','.join(map(str, array.shape))}\0".encode(), total)
        if array.size:
            total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return f"{total:08x}"


def _read(weights: PathLike) -> _Saved:
    file = _file_of(weights)
    try:
        with safetensors.safe_open(file, "np") as opened:
            metadata = opened.metadata() or {}
            names = opened.keys()
            tensors = {name: opened.get_tensor(name) for name in names}
    except safetensors.SafetensorError as problem:
        raise ValueError(f"{file}: it is not a safetensors file: {problem}") from None
    if (version := metadata.get(_VERSION_KEY, "1")) not in _VERSIONS:
        raise ValueError(
            f"{file}: these weights are in version {version!r} of the format, and this package "
            f"reads versions up to {_VERSIONS[-1]}; install a newer gnnc"
        )
    if _CHECKSUM_KEY in metadata and metadata[_CHECKSUM_KEY] != _checksum(metadata, tensors):
        raise ValueError(
            f"{file}: the file is damaged: its content does not match its checksum. Restore it "
            "from a copy. If it was edited on purpose, save it again without the metadata key "
            f"'{_CHECKSUM_KEY}'"
        )
    meanings = [name for name in tensors if name.startswith((_IDS, _CATEGORIES, *_ENCODINGS))]
    saved = _Saved()
    saved.meanings = {name: tensors.pop(name) for name in meanings}
    saved.metadata = {k: v for k, v in metadata.items() if not k.startswith("gnnc.checkpoint")}
    saved.update(tensors)
    return saved


def read_weights(weights: PathLike) -> Arrays:
    """The tensors of a safetensors file, or the best weights of a run folder.

    Ids, category names, fills and centres are not among them. They stay with the dictionary,
    edited or not, and go wherever it is written or given as weights.
    """
    return _read(weights)


def _replace(path: Path, content: bytes) -> None:
    """The old file stays until the new one is on disk, and stays for those who are reading it."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".gnnc-partial-", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


def write_weights(path: PathLike, weights: Mapping[str, Any]) -> Path:
    """Writes arrays or tensors, by parameter name, as a file for `--weights`."""
    arrays: Arrays = {
        name: np.ascontiguousarray(
            to_numpy(value), float if name.startswith("gnnc.") else np.float32
        )
        for name, value in weights.items()
    }
    metadata = {}
    if isinstance(weights, _Saved):
        arrays |= weights.meanings
        metadata = dict(weights.metadata)
    # A module of `gnnc.torch` keeps it as a tensor.
    if "gnnc.epoch" in arrays:
        metadata["gnnc.epoch_value"] = str(int(arrays.pop("gnnc.epoch").item()))
    metadata[_VERSION_KEY] = _VERSIONS[-1]
    metadata[_CHECKSUM_KEY] = _checksum(metadata, arrays)
    _replace(Path(path), safetensors.numpy.save(arrays, metadata))
    return Path(path)


def category_names(weights: PathLike) -> list[set[str]]:
    """The names of each category field that the weights were trained with."""
    with safetensors.safe_open(_file_of(weights), "np") as file:
        metadata, tensors = file.metadata() or {}, file.keys()
        found = [set(json.loads(v)) for k, v in metadata.items() if k.startswith(_CATEGORIES)]
        for name in tensors:
            if name.startswith(_CATEGORIES) and name.endswith(".ends"):
                text = (
                    file.get_tensor(name.removesuffix("ends") + "bytes").astype(np.uint8).tobytes()
                )
                ends = [0, *file.get_tensor(name).astype(np.int64).tolist()]
                found.append({text[start:end].decode() for start, end in pairwise(ends)})
    return found

"""Weights files, as dictionaries of arrays."""

import json
from collections.abc import Mapping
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


def _file_of(weights: PathLike) -> Path:
    path = Path(weights)
    for file in (path, path / "best.safetensors", path / "last.safetensors"):
        if file.is_file():
            return file
    raise FileNotFoundError(f"{path} is neither a weights file nor a run folder that has one")


def read_weights(weights: PathLike) -> Arrays:
    """The tensors of a safetensors file, or the best weights of a run folder."""
    file = _file_of(weights)
    try:
        return safetensors.numpy.load_file(file)
    except safetensors.SafetensorError as problem:
        raise ValueError(f"{file}: it is not a safetensors file: {problem}") from None


def write_weights(path: PathLike, weights: Mapping[str, Any]) -> Path:
    """Writes arrays or tensors, by parameter name, as a file for `--weights`."""
    arrays = {
        name: np.ascontiguousarray(to_numpy(value), np.float32) for name, value in weights.items()
    }
    Path(path).write_bytes(safetensors.numpy.save(arrays))
    return Path(path)


def category_names(weights: PathLike) -> list[set[str]]:
    """The names of each category field that the weights were trained with."""
    with safetensors.safe_open(_file_of(weights), "np") as file:
        metadata = file.metadata() or {}
    return [set(json.loads(v)) for k, v in metadata.items() if k.startswith("gnnc.categories.")]

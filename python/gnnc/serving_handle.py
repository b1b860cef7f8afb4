"""A handle of a library that `gnnc compile --shared` wrote, through ctypes."""

import ctypes
import re
import sys
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gnnc.commands import GnncError

USAGE = 2

# What each function takes after the handle.
_ARRAY = (c_char_p, c_void_p, c_size_t)
_ARGUMENTS: dict[str, Sequence[Any]] = {
    "set_option": (c_char_p, c_char_p),
    "load_weights": (c_char_p,),
    "open_store": (c_char_p,),
    "share_store": (c_void_p,),
    "describe": (c_void_p,),
    "clear": (),
    "set_rows": (c_char_p, c_size_t),
    "set_edges": (c_char_p, c_void_p, c_void_p, c_size_t),
    **{f"set_{what}": _ARRAY for what in ("graphs", "ids", "split", "names")},
    **{f"set_{what}": _ARRAY for what in ("floats", "doubles", "integers")},
    "stored_rows": (c_char_p, c_void_p),
    "find_rows": (*_ARRAY, c_void_p),
    "row_id": (c_char_p, c_int64, c_void_p),
    "category_name": (c_char_p, c_int64, c_void_p),
    "score": _ARRAY,
    "score_pairs": (),
    "top_k": (c_void_p, c_size_t, c_size_t),
    "output": (c_char_p, c_void_p, c_void_p, c_void_p),
    "output_edges": (c_char_p, c_void_p, c_void_p),
    "message": (),
    "free": (),
}


def load(path: Path) -> dict[str, Any]:
    """The functions of libNAME.so, without their prefix."""
    name = re.sub(r"[^A-Za-z0-9]", "_", path.name.rpartition(".so")[0].removeprefix("lib"))
    try:
        library = ctypes.CDLL(str(path.absolute()))
        found = {each: library[f"gnnc_{name}_{each}"] for each in ("new", *_ARGUMENTS)}
    except (OSError, AttributeError) as problem:
        raise GnncError(
            f"{path} is not a library that this version's `gnnc compile --shared` wrote under "
            f"that name: {problem}"
        ) from None
    for each, arguments in _ARGUMENTS.items():
        found[each].argtypes = (c_void_p, *arguments)
    found["new"].restype, found["message"].restype, found["free"].restype = c_void_p, c_char_p, None
    return found


def _encode(text: str) -> bytes:
    # C would take the part before it for the whole.
    if "\0" in text:
        raise GnncError(f"{text!r} has a null character", USAGE)
    return text.encode(errors="surrogateescape")


def _to_c(value: object) -> object:
    if isinstance(value, str):
        return _encode(value)
    if isinstance(value, list):
        return (c_char_p * len(value))(*map(_encode, value))
    return value.ctypes.data if isinstance(value, np.ndarray) else value


class Handle:
    """For one thread at a time. Other Python threads run while it computes."""

    def __init__(self, functions: dict[str, Any], quiet: bool) -> None:
        self._functions, self._quiet = functions, quiet
        self.address = functions["new"]()

    def __del__(self) -> None:
        self._functions["free"](self.address)

    def call(self, function: str, *arguments: object) -> None:
        """An argument may be a list of texts, or a contiguous array."""
        status = self._functions[function](self.address, *map(_to_c, arguments))
        message = self._functions["message"](self.address).decode(errors="replace")
        if status:
            raise GnncError(message, status)
        if message and not self._quiet and sys.stderr:
            sys.stderr.write(message)

    def text(self, function: str, *arguments: object) -> str | None:
        """Calls a function whose last argument receives a text."""
        found = c_char_p()
        self.call(function, *arguments, byref(found))
        return None if found.value is None else found.value.decode(errors="surrogateescape")

    def stored_rows(self, table: str) -> int:
        count = c_size_t()
        self.call("stored_rows", table, byref(count))
        return count.value

    def find_rows(self, table: str, ids: list[str]) -> NDArray[np.int64]:
        rows = np.empty(len(ids), np.int64)
        self.call("find_rows", table, ids, len(ids), rows)
        return rows

    def output(self, name: str, shape: Sequence[int]) -> NDArray[np.float32]:
        """A copy, with a row of this shape for each row."""
        values, rows = c_void_p(), c_size_t()
        self.call("output", name, byref(values), byref(rows), None)
        copy = np.empty((rows.value, *shape), np.float32)
        ctypes.memmove(copy.ctypes.data, values, copy.size * ctypes.sizeof(c_float))
        return copy

    def output_edges(self, name: str, count: int) -> list[list[int]]:
        """The rows of an output's sources, and those of its destinations."""
        ends = POINTER(c_int64)(), POINTER(c_int64)()
        self.call("output_edges", name, *map(byref, ends))
        return [end[:count] for end in ends]

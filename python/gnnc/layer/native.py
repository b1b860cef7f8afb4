"""The functions of runtime/layer/gnnc_layer.h. Memory is known by its address alone.

The GPU kit carries this file, so it needs only the standard library of Python 3.10.
"""

import ctypes
import json
import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int64, c_uint64, c_void_p
from pathlib import Path
from struct import pack
from typing import Any, NamedTuple

#: Gives the address of new memory, for the number of a slot and a size.
Allocate = Callable[[int, int], int]

_ALLOCATE = ctypes.CFUNCTYPE(c_uint64, c_int64, c_int64)
_BAD_INDEX = 2
_ARGUMENTS = {
    "OpenDevice": [c_int64, c_void_p, c_void_p],
    "Load": [c_void_p, c_char_p, c_void_p, c_void_p],
    "Hash": [c_void_p, c_void_p, c_char_p, c_void_p],
    "NewGraph": [c_void_p],
    "FreeGraph": [c_void_p],
    "Bind": [c_void_p, c_void_p, c_void_p, c_char_p, c_int64, c_void_p, c_void_p],
    "Run": [c_void_p, c_void_p, c_void_p, c_int64, c_char_p, c_void_p],
}


class Slot(NamedTuple):
    key: str
    type: str
    written: bool


class Part(NamedTuple):
    """A table, which has only a size, or an array of integers."""

    name: bytes
    address: int
    size: int
    item_bytes: int = 0
    least: int = 0
    categories: int = 0


class Sizes(NamedTuple):
    """Of a layer on a graph. The last two are by direction."""

    saved_bytes: int
    working_bytes: tuple[int, int]
    rows: tuple[list[int], list[int]]


class Device:
    """The CPU, or the GPU of this ordinal. Failures raise `error`, or IndexError."""

    def __init__(
        self,
        folder: Path,
        ordinal: int = -1,
        open_mp: Sequence[int] = (),
        error: type[Exception] = RuntimeError,
    ) -> None:
        self.library = ctypes.CDLL(str(folder / "libgnnc-layer.so"))
        self.library.gnncLayerError.restype = c_char_p
        for name, types in _ARGUMENTS.items():
            getattr(self.library, f"gnncLayer{name}").argtypes = types
        self._error = error
        self.handle = c_void_p()
        functions = (c_void_p * len(open_mp))(*open_mp) if open_mp else None
        self.check(self.library.gnncLayerOpenDevice(ordinal, functions, byref(self.handle)))

    def check(self, status: int) -> None:
        if status:
            message = self.library.gnncLayerError().decode(errors="replace")
            raise (IndexError if status == _BAD_INDEX else self._error)(message)

    def call_with(self, allocate: Allocate, call: Callable[[Any], int]) -> None:
        """Passes on what `allocate` raises, which cannot cross C."""
        raised: list[BaseException] = []

        def guarded(slot: int, size: int) -> int:
            try:
                return allocate(slot, size)
            except BaseException as problem:
                raised.append(problem)
                return 0

        status = call(_ALLOCATE(guarded))
        if raised:
            raise raised.pop()
        self.check(status)

    def hash(self, stream: int, address: int, size: int, item_bytes: int) -> int:
        found, array = c_uint64(), pack("3q", address, size, item_bytes)
        self.check(self.library.gnncLayerHash(self.handle, stream, array, byref(found)))
        return found.value


class Layer:
    def __init__(self, device: Device, file: Path) -> None:
        self.device, self.handle, text = device, c_void_p(), c_char_p()
        device.check(
            device.library.gnncLayerLoad(
                device.handle, os.fsencode(file), byref(self.handle), byref(text)
            )
        )
        described = json.loads(text.value or b"")
        #: By direction: forward is 0, and backward 1.
        self.slots = [[Slot(**each) for each in described[way]] for way in ("forward", "backward")]
        #: See runtime/layer/Layer.h.
        self.saved: list[tuple[int, Any]] = described["saved"]


class Graph:
    """The indexes of one content of a graph's arrays."""

    def __init__(self, device: Device) -> None:
        self._device, self._handle = device, c_void_p()
        device.check(device.library.gnncLayerNewGraph(byref(self._handle)))

    def __del__(self) -> None:
        self._device.library.gnncLayerFreeGraph(self._handle)

    def bind(self, layer: Layer, stream: int, parts: Sequence[Part], allocate: Allocate) -> Sizes:
        """What `allocate` gives must last as long as the graph."""
        names = [c_char_p(part.name) for part in parts]
        packed = b"".join(bytes(n) + pack("5q", *part[1:]) for n, part in zip(names, parts))
        backward = 3 + len(layer.slots[0])
        found = (c_int64 * (backward + len(layer.slots[1])))()
        bind = self._device.library.gnncLayerBind
        self._device.call_with(
            allocate,
            lambda new: bind(layer.handle, self._handle, stream, packed, len(parts), new, found),
        )
        return Sizes(found[0], (found[1], found[2]), (found[3:backward], found[backward:]))

    def run(
        self,
        layer: Layer,
        stream: int,
        direction: int,
        addresses: Sequence[int],
        allocate: Allocate | None = None,
    ) -> None:
        """`addresses` are those of the saved values, of working memory and of each slot."""
        run, packed = self._device.library.gnncLayerRun, pack(f"{len(addresses)}q", *addresses)
        if allocate is None:
            self._device.check(run(layer.handle, self._handle, stream, direction, packed, None))
        else:
            self._device.call_with(
                allocate,
                lambda new: run(layer.handle, self._handle, stream, direction, packed, new),
            )

"""As much of the CUDA driver as launching and timing a kernel needs, through ctypes."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import byref, c_size_t, c_uint64, c_void_p
from itertools import pairwise

import numpy as np

# Each entry is asked for at the version that fixes its signature.
VERSIONS = {
    "CtxSetCurrent": 4000,
    "DeviceGet": 2000,
    "DevicePrimaryCtxRetain": 7000,
    "EventCreate": 2000,
    "EventElapsedTime": 2000,
    "EventRecord": 2000,
    "EventSynchronize": 2000,
    "GetErrorName": 6000,
    "Init": 2000,
    "LaunchKernel": 4000,
    "MemAlloc": 3020,
    "MemcpyDtoHAsync": 3020,
    "MemcpyHtoDAsync": 3020,
    "ModuleGetFunction": 2000,
    "ModuleLoadDataEx": 2010,
    "StreamCreate": 2000,
    "StreamSynchronize": 2000,
}
NON_BLOCKING, ROUNDS = 1, 3


class Card:
    """The first GPU, with one stream and any module. Its memory lasts until the process ends."""

    def __init__(self, ptx: bytes) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        self.entries: dict[str, Callable[..., int]] = {}
        device, context = ctypes.c_int(), c_void_p()
        self.stream, self.module = c_void_p(), c_void_p()
        self.call("Init", 0)
        self.call("DeviceGet", byref(device), 0)
        self.call("DevicePrimaryCtxRetain", byref(context), device)
        self.call("CtxSetCurrent", context)
        self.call("StreamCreate", byref(self.stream), NON_BLOCKING)
        if ptx:
            self.call("ModuleLoadDataEx", byref(self.module), ptx, 0, None, None)

    def entry(self, name: str) -> Callable[..., int]:
        if name not in self.entries:
            found = c_void_p()
            self.library.cuGetProcAddress_v2(
                f"cu{name}".encode(), byref(found), VERSIONS[name], c_uint64(0), None
            )
            if not found.value:
                sys.exit(f"the driver has no cu{name}")
            self.entries[name] = ctypes.CFUNCTYPE(ctypes.c_int)(found.value)
        return self.entries[name]

    def call(self, name: str, *arguments: object) -> None:
        """A Python integer is passed in 32 bits, so wider ones need their ctypes type."""
        if status := self.entry(name)(*arguments):
            text = ctypes.c_char_p()
            self.entry("GetErrorName")(status, byref(text))
            sys.exit(f"cu{name} failed: {text.value.decode() if text.value else status}")

    def upload(self, values: np.ndarray) -> int:
        """Gives the address of a new copy on the card."""
        values, address = np.ascontiguousarray(values), c_uint64()
        size = c_size_t(values.nbytes)
        self.call("MemAlloc", byref(address), size)
        self.call("MemcpyHtoDAsync", address, c_void_p(values.ctypes.data), size, self.stream)
        self.call("StreamSynchronize", self.stream)
        return address.value

    def download(self, address: int, shape: tuple[int, ...]) -> np.ndarray:
        values = np.empty(shape, np.float32)
        host, size = c_void_p(values.ctypes.data), c_size_t(values.nbytes)
        self.call("MemcpyDtoHAsync", host, c_uint64(address), size, self.stream)
        self.call("StreamSynchronize", self.stream)
        return values

    def bind(self, kernel: str, blocks: int, threads: int, fields: list[int]) -> Callable[[], None]:
        """Gives what queues a kernel whose one argument is a struct of 64-bit fields."""
        function, argument = c_void_p(), (c_uint64 * len(fields))(*fields)
        self.call("ModuleGetFunction", byref(function), self.module, kernel.encode())

        def launch() -> None:
            arguments = (c_void_p * 1)(ctypes.addressof(argument))
            shape = (blocks, 1, 1, threads, 1, 1)
            self.call("LaunchKernel", function, *shape, 0, self.stream, arguments, None)

        return launch

    def microseconds(self, work: Callable[[], None], repeats: int) -> float:
        """The time of one repeat in the best round, which is how a trainer times its steps."""
        events = [c_void_p() for _ in range(ROUNDS + 1)]
        for event in events:
            self.call("EventCreate", byref(event), 0)
        # The work before the first event warms the caches, and lets the host get ahead.
        for event in events:
            for _ in range(repeats):
                work()
            self.call("EventRecord", event, self.stream)
        self.call("EventSynchronize", events[-1])
        times, milliseconds = [], ctypes.c_float()
        for start, end in pairwise(events):
            self.call("EventElapsedTime", byref(milliseconds), start, end)
            times.append(1e3 * milliseconds.value / repeats)
        return min(times)

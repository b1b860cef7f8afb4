"""Opens devices, and finds the index that was built for a graph's tensors."""

import ctypes
import operator
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from gnnc.commands import GnncError, find_compiler
from gnnc.layer import native
from gnnc.layer.interface import Index

# The index of a batch is of no use after its step. One that had to be built twice is of a graph
# that recurs, so it stays for as long as its key does.
_RECENT_GRAPHS, _REMEMBERED_KEYS = 4, 64
_SHARED_BYTES = 4 << 20
INTEGERS = (torch.int64, torch.int32)
T = TypeVar("T")


def _open_mp() -> list[int]:
    library = ctypes.CDLL(torch._C.__file__)
    names = ("GOMP_parallel", "omp_get_thread_num", "omp_get_max_threads")
    if not all(hasattr(library, name) for name in names):
        return []
    return [ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0 for name in names]


class Graph:
    """One content of a graph's tensors, with all that has been built from it."""

    def __init__(self, device: "Device") -> None:
        self.device = device
        self.native = native.Graph(device.native)
        #: What each layer's caller has worked out for this graph.
        self.bound: dict[native.Layer, Any] = {}
        #: Of its tensors, for a derivative that needs other indexes than were built.
        self.copies: list[Tensor] = []
        self._blocks: list[Tensor] = []

    def bind(
        self,
        layer: native.Layer,
        rows: dict[str, int],
        indexes: Sequence[tuple[Index, Tensor]],
    ) -> native.Sizes:
        parts = [native.Part(table.encode(), 0, count) for table, count in rows.items()]
        indexes = [(index, tensor.contiguous()) for index, tensor in indexes]
        for (table, field, least, categories), tensor in indexes:
            if tensor.dim() != 2 - bool(field) or tensor.shape[:-1] not in ((), (2,)):
                raise ValueError(f"an index of {table} has the shape {list(tensor.shape)}")
            size, item = tensor.shape[-1], tensor.element_size()
            for row, name in enumerate([field] if field else ["(src)", "(dst)"]):
                start = tensor.data_ptr() + row * size * item
                parts.append(
                    native.Part(f"{table}.{name}".encode(), start, size, item, least, categories)
                )
        stream = self.device.stream()
        return self.device.call(self.native.bind, layer, stream, parts, self._allocate)

    def _allocate(self, _: int, size: int) -> int:
        self._blocks.append(torch.empty(size, dtype=torch.uint8, device=self.device.torch))
        return self._blocks[-1].data_ptr()


class Device:
    def __init__(self, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda"):
            raise ValueError(f"gnnc runs on the CPU and on CUDA, not on {device}")
        self.torch, self.is_cuda = device, device.type == "cuda"
        #: Calls a function of the runtime.
        self.call: Callable[..., Any] = self._on_gpu if self.is_cuda else operator.call
        self.native = self.call(
            native.Device,
            find_compiler().resolve().parent,
            device.index if self.is_cuda else -1,
            () if self.is_cuda else _open_mp(),
            GnncError,
        )
        with _disable_current_modes():
            self._shared = torch.empty(
                0 if self.is_cuda else _SHARED_BYTES, dtype=torch.uint8, device="cpu"
            )
        self._lock = threading.Lock()
        self._graphs: OrderedDict[Hashable, Graph | None] = OrderedDict()
        self._passing: list[Hashable] = []
        self._hashes: dict[int, tuple[Any, ...]] = {}

    def _on_gpu(self, function: Callable[..., T], *arguments: Any) -> T:
        """The runtime makes its GPU the current one, which PyTorch then puts back."""
        with torch.cuda.device(self.torch):
            return function(*arguments)

    def working_memory(self, size: int) -> Tensor:
        """For one run. Those on the CPU take turns, so the small ones share theirs."""
        if size <= _SHARED_BYTES and not self.is_cuda:
            return self._shared
        return torch.empty(size, dtype=torch.uint8, device=self.torch)

    def stream(self) -> int:
        if not self.is_cuda:
            # This also hands `set_num_threads` on to OpenMP, on a thread that has just started.
            torch.get_num_threads()
            return 0
        if torch.cuda.is_current_stream_capturing():
            raise GnncError("a CUDA graph cannot hold a layer, since its edges could then change")
        return int(torch.cuda.current_stream(self.torch).cuda_stream)

    def _hash(self, tensor: Tensor, stream: int, trusts_versions: bool) -> int:
        """Reading a GPU's tensor takes a wait, so there one that is unchanged is read once."""
        if tensor.dtype not in INTEGERS or tensor.device != self.torch:
            raise ValueError(
                f"an index is {tensor.dtype} on {tensor.device}, not integers on {self.torch}"
            )
        state = None
        if self.is_cuda and trusts_versions and not tensor.is_inference():
            state = (tensor._version, tensor.data_ptr(), tensor.shape, tensor.stride())
            known = self._hashes.get(id(tensor))
            if known and known[0]() is tensor and known[1] == state:
                return int(known[2])
        flat = tensor.contiguous()
        found = self.call(
            self.native.hash, stream, flat.data_ptr(), flat.numel(), flat.element_size()
        )
        if state:
            key = id(tensor)
            alive = weakref.ref(tensor, lambda _: self._hashes.pop(key, None))
            self._hashes[key] = (alive, state, found)
        return found

    def graph(
        self, meaning: Hashable, rows: Sequence[int], tensors: Sequence[Tensor], trusts: bool
    ) -> Graph:
        """`meaning` says what the others are. With `trusts`, a write raises a tensor's version."""
        stream = self.stream()
        key = (meaning, stream, *rows)
        for each in tensors:
            key += (each.shape, each.dtype, self._hash(each, stream, trusts))
        with self._lock:
            graphs = self._graphs
            if (found := graphs.get(key)) is None:
                is_new = key not in graphs
                found = graphs[key] = Graph(self)
                self._passing += [key] * is_new
                if len(self._passing) > _RECENT_GRAPHS and (old := self._passing.pop(0)) in graphs:
                    graphs[old] = None
                if len(graphs) > _REMEMBERED_KEYS:
                    graphs.popitem(last=False)
            graphs.move_to_end(key)
        return found

    def forget(self) -> None:
        with self._lock:
            self._graphs.clear()


_DEVICES: dict[torch.device, Device] = {}


def device_of(device: torch.device) -> Device:
    return _DEVICES.get(device) or _DEVICES.setdefault(device, Device(device))


def forget_graphs() -> None:
    """Frees the indexes that are kept for later calls."""
    for device in _DEVICES.values():
        device.forget()

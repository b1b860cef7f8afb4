"""What a traced method read besides its arguments: attributes, globals and closures.

A trace holds for as long as those are the same. Tensors are read anew in each call.
"""

import array
import contextlib
import gc
import threading
import types
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from gnnc.torch.fusion.recording import NotYet, StandIn, Unfusable

ABSENT: Any = object()
_SCALARS = (bool, int, float, str, type(None))
_LIBRARIES = ("torch", "torch_geometric", "gnnc", "numpy", "math", "collections", "builtins")
_MOST_OBJECTS, _MOST_BYTES = 3000, 1 << 16
_TOO_MUCH = "it reads more Python state than can be checked in every call"
#: These never change what they refer to.
_WRAPPERS = (
    types.MethodType,
    types.BuiltinFunctionType,
    staticmethod,
    classmethod,
    property,
    types.MemberDescriptorType,
)
_BUFFERS = (np.ndarray, bytearray, array.array)


class _Cell:
    """A variable of a closure, as a namespace."""

    def __init__(self, cell: types.CellType) -> None:
        self._cell = cell

    def get(self, *_: Any) -> Any:
        return self._cell.cell_contents


def _is_library(code: Any) -> bool:
    home = code.__name__ if isinstance(code, types.ModuleType) else code.__module__
    return str(home).partition(".")[0] in _LIBRARIES or str(home).endswith(
        ("_propagate", "_edge_updater")
    )


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _names_in(each)


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _are_same(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(a is b for a, b in zip(first, second))


class Guards:
    def __init__(self) -> None:
        #: By the id of a namespace and a name in it: both, and the value.
        self._values: dict[tuple[int, str], tuple[Any, str, Any]] = {}
        #: Lists, sets and dictionaries by id, with copies.
        self._containers: dict[int, tuple[Any, Any]] = {}
        self._tensors: dict[tuple[int, str], tuple[Any, str, Any, Any, Any]] = {}
        self._seen: set[int] = set()
        #: The module and the name of each tensor that was read as an attribute, by its id.
        self.owners: dict[int, tuple[Module, str]] = {}
        #: The modules that were used, by id.
        self.modules: dict[int, Module] = {}
        #: Modules and namespaces, with the names and the values of their scalars.
        self.scalars: list[tuple[Any, Any, Any]] = []
        #: Whether those are all that `torch.compile` must watch.
        self.is_simple = True
        #: Any other objects, with what they refer to; and arrays, with their bytes.
        self._objects: list[tuple[Any, list[Any]]] = []
        self._arrays: list[tuple[Any, bytes]] = []

    def hold(self) -> bool:
        for space, name, value in self._values.values():
            now = space.get(name, ABSENT)
            if now is not value and not (type(now) is type(value) in _SCALARS and now == value):
                return False
        for space, name, *kind in self._tensors.values():
            now = space.get(name)
            if not isinstance(now, Tensor) or [now.shape, now.dtype, now.device] != kind:
                return False
        return not any(self._changed()) and (self.is_simple or self._others_hold())

    def _others_hold(self) -> bool:
        return all(_are_same(gc.get_referents(each), seen) for each, seen in self._objects) and all(
            np.asarray(each).tobytes() == seen for each, seen in self._arrays
        )

    def _changed(self) -> Iterator[tuple[Any, Any]]:
        for container, copy in self._containers.values():
            if (container or copy) and not _are_same(_items(container), _items(copy)):
                yield container, copy

    def forget(self, space: dict[str, Any], name: str) -> None:
        self._values.pop((id(space), name), None)

    def undo(self) -> bool:
        """Takes back what the traced code wrote to those, and says if it wrote any."""
        changed = list(self._changed())
        for container, copy in changed:
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(copy)
        moved = [e for e in self._values.values() if e[0].get(e[1], ABSENT) is not e[2]]
        for space, name, value in moved:
            if isinstance(space, dict) and value is not ABSENT:
                space[name] = value
        return bool(changed or moved) or not self._others_hold()

    def _name(self, space: Any, name: str, owner: Any = None) -> None:
        if (id(space), name) in self._values:
            return
        value = space.get(name, ABSENT)
        self._values[id(space), name] = space, name, value
        if type(value) in _SCALARS and (owner is not None or type(space) is dict):
            self.scalars.append((space if owner is None else owner, name, value))
        elif type(value) in _SCALARS and isinstance(space, _Cell):
            self.is_simple = False
        self._inside(value)

    def _inside(self, value: Any) -> None:
        if id(value) in self._seen or isinstance(
            value, (*_SCALARS, Tensor, Module, types.ModuleType)
        ):
            return
        self._seen.add(id(value))
        if len(self._seen) + len(self._values) > _MOST_OBJECTS or (
            isinstance(value, Sized)
            and not isinstance(value, (type, *_BUFFERS))
            and len(value) > _MOST_OBJECTS
        ):
            raise Unfusable(_TOO_MUCH)
        if isinstance(value, list | dict | set | tuple):
            self._container(value)
        elif isinstance(value, _BUFFERS):
            if np.asarray(value).nbytes > _MOST_BYTES:
                raise Unfusable(_TOO_MUCH)
            self._arrays.append((value, np.asarray(value).tobytes()))
            self.is_simple = False
        elif isinstance(value, types.FunctionType):
            if not _is_library(value):
                self._function(value)
        elif not (isinstance(value, type) and _is_library(value)):
            self._object(value)

    def _container(self, value: Any) -> None:
        if not isinstance(value, tuple):
            self._containers[id(value)] = value, value.copy()
        if type(value) in (list, dict):
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            self.scalars += [(value, key, each) for key, each in pairs if type(each) in _SCALARS]
        for each in _items(value):
            self._inside(each)

    def _object(self, value: Any) -> None:
        # PyG's record of the layer's signatures is large, and the same in every call.
        if type(value).__module__ == "torch_geometric.inspector":
            return
        space = getattr(value, "__dict__", None) if not isinstance(value, _WRAPPERS) else None
        for name in [each for each in space or () if not each.startswith("__")]:
            self._name(vars(value), name)
        if isinstance(value, type):
            return self._inside(value.__bases__)
        referents = gc.get_referents(value)
        if not isinstance(value, _WRAPPERS) and any(
            e is not space and e is not type(value) for e in referents
        ):
            self._objects.append((value, referents))
            self.is_simple = False
        for each in referents:
            if each is not space:
                self._inside(each)

    def _function(self, function: types.FunctionType) -> None:
        names = set(_names_in(function.__code__))
        spaces: list[Mapping[str, Any]] = [function.__globals__]
        # The loop also takes the settings that it reads as `module.name`.
        for space in spaces:
            for name in sorted(names & space.keys()):
                self._name(space, name)
                value = space[name]
                if isinstance(value, types.ModuleType) and not _is_library(value):
                    spaces += [vars(value)] * all(vars(value) is not each for each in spaces)
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):
                self._name(_Cell(cell), "")

    def _attribute(self, module: Module, name: str) -> None:
        own = object.__getattribute__(module, "__dict__")
        self.modules[id(module)] = module
        if name.startswith("__") or name in ("_parameters", "_buffers") or "_modules" not in own:
            return
        spaces = (own, own["_parameters"], own["_buffers"], own["_modules"])
        space = next((each for each in spaces if name in each), own)
        value = space.get(name)
        # A lazy module sizes its parameters in a hook, and must not take them from stand-ins.
        read = own["_parameters"].values() if name == "_forward_pre_hooks" else [value]
        if any(map(torch.nn.parameter.is_lazy, read)):
            raise NotYet("its parameters had no shapes yet")
        if isinstance(value, Tensor):
            if not isinstance(value, StandIn):
                self.owners[id(value)] = module, name
                entry = space, name, value.shape, value.dtype, value.device
                self._tensors[id(space), name] = entry
            return
        self._name(space, name, module)
        home = next((each for each in type(module).__mro__ if name in vars(each)), None)
        if name not in space and home and not _is_library(home):
            self._name(vars(home), name, module)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Notes the attributes of all modules that this thread reads."""
        thread, busy = threading.get_ident(), False

        def read(module: Module, name: str) -> Any:
            nonlocal busy
            if not busy and threading.get_ident() == thread:
                busy = True
                try:
                    self._attribute(module, name)
                finally:
                    busy = False
            return object.__getattribute__(module, name)

        for name in dir(torch.nn.modules.module):
            if name.startswith("_global_") and name.endswith(("ward_hooks", "ward_pre_hooks")):
                self._inside(hooks := getattr(torch.nn.modules.module, name))
                if hooks:
                    raise Unfusable("there is a hook on all modules")
        Module.__getattribute__ = read
        try:
            yield
        finally:
            del Module.__getattribute__

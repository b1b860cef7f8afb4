"""Runs layers forward and backward through their C functions, on the caller's memory and stream.

`python3 -m kit.layers LIBRARY_FOLDER LAYER...` checks that a GPU gives the CPU's results. Each
layer is a file of `gnnc compile --forward-backward`, with its `--interface` in LAYER.json.
"""

import json
import math
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kit import native
from kit.driver import Card

Arrays = dict[str, np.ndarray]
#: Nodes and edges. A third of the edges go to one node, so that its row is cut.
SIZES = ((7, 20), (31, 900), (3, 0), (9, 41))
GRAPHS, ALIGNMENT, TOLERANCE = 2, 64, 2e-4


class HostMemory:
    """As much of a Card as a layer needs."""

    stream = None

    def __init__(self) -> None:
        self.blocks: dict[int, np.ndarray] = {}

    def upload(self, values: np.ndarray) -> int:
        room = np.empty(values.nbytes + ALIGNMENT, np.uint8)
        block = room[-room.ctypes.data % ALIGNMENT :][: values.nbytes]
        block[:] = np.frombuffer(values.tobytes(), np.uint8)
        self.blocks[block.ctypes.data] = block
        return int(block.ctypes.data)

    def download(self, address: int, shape: tuple[int, ...]) -> np.ndarray:
        return self.blocks[address].view(np.float32)[: math.prod(shape)].reshape(shape)


class Call:
    """One layer on one graph. `indexes` are by name, such as `link.(src)`."""

    def __init__(
        self,
        layer: native.Layer,
        memory: Card | HostMemory,
        interface: dict[str, Any],
        rows: Mapping[str, int],
        indexes: Arrays,
    ) -> None:
        self.layer, self.memory = layer, memory
        self.stream = (memory.stream and memory.stream.value) or 0
        self.values = {each["key"]: each for each in interface["outputs"]}
        self.values |= {f"gradient {key}": each for key, each in interface["inputs"].items()}
        self.parts = [native.Part(table.encode(), 0, count) for table, count in rows.items()]
        for name, each in indexes.items():
            array = (self.place(each), len(each), each.itemsize, 0, categories(interface, name))
            self.parts.append(native.Part(name.encode(), *array))
        self.graph = native.Graph(layer.device)
        self.sizes = self.graph.bind(layer, self.stream, self.parts, lambda _, n: self.room(n))
        self.saved = self.room(self.sizes.saved_bytes)

    def place(self, values: np.ndarray) -> int:
        return self.memory.upload(values) if values.size else 0

    def room(self, size: int) -> int:
        """Full of NaNs, so that a read of what was never written shows."""
        return self.place(np.full(size, 0xFF, np.uint8))

    def run(self, direction: int, given: Arrays) -> Arrays:
        """Gives the slots that are written, and takes the others, by key."""
        slots = self.layer.slots[direction]
        written: dict[str, tuple[int, tuple[int, ...]]] = {}

        def allocate(number: int, rows: int) -> int:
            key = slots[number].key
            value = self.values.get(key)
            shape = (*[rows] * bool(value["set"]), *value["shape"]) if value else (2, rows)
            written[key] = self.room(4 * math.prod(shape)), shape
            return written[key][0]

        addresses = [self.saved, self.room(self.sizes.working_bytes[direction])]
        for number, (slot, rows) in enumerate(zip(slots, self.sizes.rows[direction])):
            if slot.written:
                addresses.append(allocate(number, rows) if rows >= 0 else 0)
            else:
                addresses.append(self.place(given[slot.key].astype(slot.type)))
        self.graph.run(self.layer, self.stream, direction, addresses, allocate)
        found = {
            key: self.memory.download(address, shape) if address else np.zeros(shape, np.float32)
            for key, (address, shape) in written.items()
        }
        return {k: v.view(np.int32) if k.startswith("ends ") else v for k, v in found.items()}


def categories(interface: dict[str, Any], name: str) -> int:
    """The number of values of a category field, or 0 for any other index."""
    tables = interface["declared"]["Tables"]
    bounds = {f"{t['Name']}.{f['Name']}": f["Categories"] for t in tables for f in t["Fields"]}
    return int(bounds.get(name, 0))


def example(
    interface: dict[str, Any], nodes: int, edges: int
) -> tuple[dict[str, int], Arrays, Arrays]:
    """Random rows, indexes and inputs."""
    random = np.random.default_rng(edges)
    graph_sets = {table["Graphs"] for table in interface["declared"]["Tables"]}
    tables = interface["tables"].items()
    rows = {
        name: edges if ends else GRAPHS if name in graph_sets else nodes for name, ends in tables
    }
    indexes = {
        name: random.integers(
            categories(interface, name) or GRAPHS, size=rows[table], dtype=np.int32
        )
        for name, (table, _) in interface["indexes"].items()
    }
    for table in (name for name, ends in tables if ends):
        sources, destinations = random.integers(nodes, size=(2, edges))
        indexes[f"{table}.(src)"] = sources
        indexes[f"{table}.(dst)"] = np.where(np.arange(edges) % 3, destinations, 0)
    inputs = {
        key: random.normal(0, 0.5, [*([rows[each["set"]]] if each["set"] else []), *each["shape"]])
        for key, each in interface["inputs"].items()
    }
    return rows, indexes, inputs | {"random": np.array([edges, 7])}


def both_directions(
    call: Call, inputs: Arrays, seed_for: Callable[[np.ndarray], np.ndarray]
) -> Arrays:
    found = call.run(0, inputs)
    seeds = {key.replace("output", "seed", 1): seed_for(each) for key, each in found.items()}
    return found | call.run(1, seeds | inputs)


def differences(folder: Path, files: list[Path]) -> list[str]:
    def seed_for(output: np.ndarray) -> np.ndarray:
        return np.cos(np.arange(output.size)).reshape(output.shape)

    memories: list[Card | HostMemory] = [HostMemory(), Card(b"")]
    devices, faults = (native.Device(folder), native.Device(folder, 0)), []
    for file in files:
        interface = json.loads(file.with_suffix(".json").read_text())
        layers = [native.Layer(device, file) for device in devices]
        for size in SIZES:
            rows, indexes, inputs = example(interface, *size)
            calls = [Call(*pair, interface, rows, indexes) for pair in zip(layers, memories)]
            expected, found = (both_directions(call, inputs, seed_for) for call in calls)
            hashes = {
                devices[1].hash(calls[1].stream, calls[1].place(each), len(each), each.itemsize)
                for each in (
                    np.arange(size[1] + 1),
                    np.arange(size[1] + 1),
                    np.arange(size[1] + 1) ^ 1,
                )
            }
            faults += [f"{file.stem} on {size}: the hashes of its edges"] * (len(hashes) != 2)
            for key, values in expected.items():
                most = TOLERANCE * np.abs(values).max(initial=1)
                if not np.allclose(found[key], values, rtol=0, atol=most):
                    faults.append(f"{file.stem} on {size}: {key}")
    return faults


if __name__ == "__main__":
    wrong = differences(Path(sys.argv[1]), [Path(each) for each in sys.argv[2:]])
    sys.exit(f"{len(wrong)} results differ from the CPU's, first {wrong[0]}" if wrong else 0)

"""The fewest 32-byte sectors that each kernel of a training step must move.

It reads only the fused IR, the plan and the sets' row counts, and nothing that was measured.

| What                                                           | Costs                        |
|----------------------------------------------------------------|------------------------------|
| An operand that is gathered by a map other than the walk's own | Whole sectors for each read  |
| An edge operand or result, in a walk out of the edges' order   | Whole sectors for each row   |
| A row of weights that a sparse feature's entry gathers         | Whole sectors for each read  |
| Any other operand or result, and a table that a category picks | Its bytes, once              |
| The indexes and offsets in the plan                            | Their bytes, once            |
| The optimiser                                                  | Four arrays of the weights   |
| Partial sums, pieces of hubs and all other kernels             | Nothing                      |
"""

import collections
import math
import re
from typing import NamedTuple

SECTOR = 32
# Values of the enums in runtime/abi/Plan.h.
LAUNCH, SUM_PARTIALS = 0, 1
GRADIENT, INDEX, OFFSETS = 4, 6, 7

TYPE = re.compile(r"!gnn\.rows<(?:#(\w+), )?((?:\d+x)+)[a-z]+(\d+)>")
VALUE = re.compile(r"%\w+")
KERNEL = re.compile(
    r"= gnn\.kernel ([^\n]*)\{\n(.*?)\n    \} : \(([^\n]*)\) -> ([^\n]*)", re.DOTALL
)


class Value(NamedTuple):
    # Empty if it is shared.
    set: str
    row_bytes: int


class Kernel(NamedTuple):
    operands: list
    results: list
    # Each is (an operand's position, the map that gathers it or "", the set that it is read on).
    reads: set


def alias(name):
    """How the IR spells a set of the plan."""
    return "_".join(re.findall(r"[A-Za-z0-9]+", name))


def _values(text):
    return [
        Value(rows, math.prod(map(int, shape.split("x")[:-1])) * int(bits) // 8)
        for rows, shape, bits in TYPE.findall(text)
    ]


def _kernel(header, body, operand_types, result_types):
    operands = _values(operand_types)
    walk = re.findall(r"walk #(\w+)", header)
    reads = {f"%arg{i}": {(i, "", operand.set)} for i, operand in enumerate(operands)}
    for line in body.splitlines():
        result, equals, operation = line.partition(" = ")
        if not equals:
            continue
        found = set().union(*(reads[name] for name in VALUE.findall(operation)))
        gather = re.match(r"gnn\.(?:gather|won) .* by #(\w+)", operation)
        if gather and gather[1] not in walk:
            onto = _values(operation)[-1].set
            found = {(i, f"{by} {gather[1]}", onto) if on else (i, by, on) for i, by, on in found}
        reads |= dict.fromkeys(VALUE.findall(result), found)
    yielded = VALUE.findall(body.splitlines()[-1])
    return Kernel(operands, _values(result_types), set().union(*(reads[v] for v in yielded)))


def kernels_of(ir, program):
    text = ir.split(f'gnn.program "{program}"')[1].split("gnn.program")[0]
    return [_kernel(*parts) for parts in KERNEL.findall(text)]


def kernel_sectors(kernel, rows, unordered=()):
    """For its operands and results. `unordered` has the sets that it walks out of order."""

    def cost(value, count, scattered):
        if scattered:
            return count * math.ceil(value.row_bytes / SECTOR)
        return math.ceil(count * value.row_bytes / SECTOR)

    def whole(value):
        return cost(value, rows[value.set] if value.set else 1, value.set in unordered)

    total = sum(map(whole, kernel.results))
    for position, operand in enumerate(kernel.operands):
        ways = [(by, on) for i, by, on in kernel.reads if i == position]
        if operand.set.startswith("range_") and not any(
            on.startswith("entries_") for _, on in ways
        ):
            total += whole(operand)
        else:
            total += sum(cost(operand, rows[on], True) if by else whole(operand) for by, on in ways)
    return total


def least_sectors(ir, plan, rows, batched):
    """{kernel: sectors} of one step, without cuBLAS.

    `rows` maps the plan's names of sets to counts. If the step is `batched`, the kernels that are
    marked `once` run in it too.
    """
    kinds = {name.partition("(")[0] for name in rows}
    prefix = "sampled" if "sampled" in kinds else "sparse" if "entries" in kinds else ""
    program = plan["OnCuda"][f"{prefix.title()}Train"]
    sizes = {alias(each["Name"]): each["Size"] for each in plan["Sets"] if each["Size"]}
    sizes |= {alias(name): count for name, count in rows.items()}
    steps = [step for step in program["Steps"] if step["Kind"] != SUM_PARTIALS]
    kernels = kernels_of(ir, f"{prefix}_train".lstrip("_"))
    least = collections.Counter()
    for step, kernel in zip(steps, kernels, strict=True):
        if step["Kind"] != LAUNCH or (step["Once"] and not batched):
            continue
        unordered = set()
        for buffer in (program["Buffers"][i] for i in step["Buffers"]):
            if buffer["Kind"] in (INDEX, OFFSETS):
                on = alias(plan["Sets"][buffer["Set"]]["Name"])
                size = 4 * sizes[on] if buffer["Kind"] == INDEX else 8 * (sizes[on] + 1)
                least[step["Kernel"]] += math.ceil(size / SECTOR)
                unordered |= {on} if buffer["Order"] >= 0 else set()
        least[step["Kernel"]] += kernel_sectors(kernel, sizes, unordered)
    weights = sum(each["Width"] for each in program["Buffers"] if each["Kind"] == GRADIENT)
    least["gnncUpdate"] = 4 * math.ceil(4 * weights / SECTOR)
    return least

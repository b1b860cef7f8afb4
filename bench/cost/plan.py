"""What a trainer's plan says about the parameters of its generated kernels."""

import json
from typing import Any, NamedTuple

# Values from runtime/abi/Plan.h.
NONE = -1
LAUNCH = 0
SOURCE = 1
INDEX, OFFSETS = 6, 7
I32, I64 = 3, 4
# From runtime/abi/gnnc_abi.h.
MOST_DIRECT_BUFFERS = 510


class Signature(NamedTuple):
    """Buffers are given by their places among the arguments."""

    # The threads of a task.
    lanes: int
    # The names of all its builds.
    variants: list[str]
    # Whether it goes over each row's edges.
    walks: bool
    work_list: int | None
    row_counts: list[int]
    # The numbers in a row, for each buffer that has a row for each node, edge or pair.
    widths: dict[int, int]
    # The number of buffers, if the first parameter is a table of their addresses.
    tabled: int = 0
    # The tasks that share an item of the first round, and of a later one.
    item_tasks: int = 1
    merge_tasks: int = 1
    # Whether its rows are themselves edges, which read other rows through an index.
    gathers_on_edges: bool = False
    # The buffers of partial sums and scratch memory, which even an idle task may touch.
    private: tuple[int, ...] = ()

    @property
    def has_edge_loops(self) -> bool:
        return self.walks or self.gathers_on_edges


def _is_over_edges(step: dict[str, Any], plan: dict[str, Any]) -> bool:
    edge_sets = {each["From"] for each in plan["Maps"] if each["Kind"] == SOURCE}
    return step["Tasks"] != NONE and bool(edge_sets & set(plan["Extents"][step["Tasks"]]["Sets"]))


def _signature(step: dict[str, Any], program: dict[str, Any], plan: dict[str, Any]) -> Signature:
    buffers = [program["Buffers"][each] for each in step["Buffers"]]
    lists, counts, widths = [], [], {}
    # The kinds after OFFSETS are told by their types, so that plans with no work lists read too.
    for number, buffer in enumerate(buffers):
        if buffer["Kind"] > OFFSETS and buffer["Type"] == I32 and buffer["Map"] != NONE:
            lists.append(number)
        elif buffer["Kind"] > OFFSETS and buffer["Type"] == I64:
            counts.append(number)
        elif buffer["Set"] != NONE and not plan["Sets"][buffer["Set"]]["Size"]:
            widths[number] = buffer["Width"]
    kinds = {buffer["Kind"] for buffer in buffers}
    walks = OFFSETS in kinds or bool(lists)
    return Signature(
        step["Lanes"],
        [each["Kernel"] for each in step.get("Variants", ())] or [step["Kernel"]],
        walks,
        work_list=lists[0] if lists else None,
        row_counts=counts,
        widths=widths,
        tabled=len(buffers) if len(buffers) > MOST_DIRECT_BUFFERS else 0,
        item_tasks=plan["Extents"][step["Tasks"]]["Scale"] if lists else 1,
        merge_tasks=step.get("MergeTasks", 1),
        gathers_on_edges=not walks and INDEX in kinds and _is_over_edges(step, plan),
        private=tuple(n for n, buffer in enumerate(buffers) if buffer["Extent"] != NONE),
    )


def signatures(text: str) -> dict[str, Signature]:
    """For each variant of each kernel of training, from what `gnnc compile --emit plan` prints."""
    plan = json.loads(text)
    found = (
        _signature(step, program, plan)
        for program in plan["OnCuda"]
        if program["Role"] == "train"
        for step in program["Steps"]
        if step["Kind"] == LAUNCH
    )
    return {name: signature for signature in found for name in signature.variants}

"""Measures what a program's encoders need, on the training rows of one call."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gnnc.layer.interface import Index
from gnnc.torch.inputs import Inputs


def signed_log(values: Tensor) -> Tensor:
    return values.sign() * values.abs().log1p()


def declared_tensors(declared: dict[str, Any]) -> Iterator[tuple[str, list[int]]]:
    """The name and the shape of each that is no parameter of the program."""
    tables = {table["Name"]: table["Fields"] for table in declared["Tables"]}
    for table, fields in tables.items():
        for each in (field for field in fields if field["Used"]):
            if each["FillsWithMean"]:
                yield f"gnnc.fills.{table}.{each['Name']}", each["Shape"]
            if nodes := each["ReferenceNodes"]:
                bound = next(f for f in tables[nodes] if f["Name"] == each["ReferenceCategory"])
                yield (
                    f"gnnc.references.{table}.{each['Name']}",
                    [bound["Categories"], *each["Shape"]],
                )


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    """Of the finite numbers in the rows that count, or 0 if there are none."""
    counted = counted.reshape([-1] + [1] * (values.dim() - 1)) & values.isfinite()
    return torch.where(counted, values, 0).sum(0) / counted.sum(0).clamp(min=1)


def measure_fill(inputs: Inputs, table: str, field: str) -> Tensor:
    return _mean(inputs.cells(table, field).detach().double(), inputs.training_rows(table))


def measure_spread(inputs: Inputs, wanted: dict[str, Any]) -> tuple[Tensor, Tensor]:
    """The mean and the deviation of a standardization."""
    values = inputs.view(wanted["Table"], wanted["Field"]).detach().double()
    values, counted = (
        signed_log(values) if wanted["Log"] else values,
        inputs.training_rows(wanted["Table"]),
    )
    mean = _mean(values, counted)
    deviation = _mean((values - mean) ** 2, counted).sqrt()
    return mean, torch.where(deviation > 0, deviation, 1)


def compositions(inputs: Inputs, table: str, field: str) -> Tensor:
    """For each graph, how many of its nodes have each category that picks a reference."""
    declared: Any = inputs.schema.keys[f"{table}.{field}"][1]
    nodes, name = declared["ReferenceNodes"], declared["ReferenceCategory"]
    category: Any = inputs.schema.keys[f"{nodes}.{name}"][1]
    each = torch.nn.functional.one_hot(
        inputs.view(nodes, name).long(), category["Categories"]
    ).double()
    counts = each.new_zeros(inputs.count(table), each.shape[1])
    return counts.index_add(0, inputs.index(Index(nodes, "(graph)")), each)


def measure_references(inputs: Inputs, table: str, field: str) -> Tensor:
    counts, values = (
        compositions(inputs, table, field),
        inputs.cells(table, field).detach().double(),
    )
    columns = []
    for column in values.flatten(1).unbind(1):
        known = inputs.training_rows(table) & column.isfinite()
        if not known.any():
            raise ValueError(
                f"`reference` has nothing to go by: give {table}.{field}, or load weights"
            )
        columns.append(torch.linalg.pinv(counts[known]) @ column[known])
    return torch.stack(columns, 1)

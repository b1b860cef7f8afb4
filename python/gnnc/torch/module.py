"""A program as a `torch.nn.Module`."""

import math
from collections.abc import Mapping
from typing import Any, Self

import torch
from torch import Tensor

from gnnc.commands import PathLike
from gnnc.compiler import define_flags
from gnnc.layer.interface import Interface, Source, interface_of
from gnnc.torch import encoders, parameters
from gnnc.torch.inputs import TIME, Inputs, Schema
from gnnc.torch.operators import precision_on, random_key, run_layer
from gnnc.torch.variants import program_key
from gnnc.weights import Weights

_PRECISIONS = ("f32", "bf16", "f16")


class Module(torch.nn.Module):
    """The outputs of a `.gnn` file. Its losses, metrics and `train` block play no part.

    `precision` is by default that of autocast. `rows` gives the size of each set that a parameter
    has a row for; otherwise the first call or the weights do.
    """

    def __init__(
        self,
        model: PathLike | Source,
        *,
        defines: Mapping[str, object] | None = None,
        precision: str | None = None,
        rows: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__()
        if precision not in (None, *_PRECISIONS):
            raise ValueError(f"the precision is one of {', '.join(_PRECISIONS)}, not {precision!r}")
        source = (
            model if isinstance(model, Source) else Source.of_file(model, define_flags(defines))
        )
        interface, evaluating = interface_of(source, False), interface_of(source, True)
        if not interface.outputs:
            raise ValueError("the model has no `output`, so a module of it would give nothing")
        self._precision, self._schema = precision, Schema(interface)
        self._in_training = interface, _reads(interface, self._schema)
        self._in_evaluation = evaluating, _reads(evaluating, self._schema)
        self._declared = declared = interface.declared

        #: The parameters that have a row for each row of a table.
        self._tables = {p["Name"]: p for p in declared["Parameters"] if p["Table"]}
        for each in declared["Parameters"]:
            values = parameters.first_values(each, (rows or {}).get(each["Table"]))
            parameters.add(self, each["Name"], values, each["Learned"])
        #: What encoders measure is NaN until they have.
        self._measured = [
            s[part] for s in declared["Standardizations"] for part in ("Mean", "Deviation")
        ]
        for name in self._measured:
            parameters.find(self, name).fill_(math.nan)
        for name, shape in encoders.declared_tensors(declared):
            parameters.add(self, name, torch.full(shape, math.nan, dtype=torch.float64), False)
            self._measured.append(name)
        self._unmeasured = list(self._measured)
        if any(v.key == "epoch" for v in (*interface.inputs, *evaluating.inputs)):
            parameters.add(self, "gnnc.epoch", torch.ones(1), False)
        self._first = next(iter(self.state_dict()), "")
        self.register_load_state_dict_post_hook(_note_unmeasured)

    @classmethod
    def from_text(
        cls, text: str, *, defines: Mapping[str, object] | None = None, **options: Any
    ) -> Self:
        """Its imports need absolute paths."""
        return cls(Source.of_text(text, define_flags(defines)), **options)

    def set_epoch(self, epoch: int) -> None:
        """What the program reads as `epoch`."""
        if "gnnc.epoch" in self.state_dict():
            parameters.find(self, "gnnc.epoch").fill_(epoch)

    def load_weights(self, weights: Weights) -> Self:
        """From a run folder, a weights file or a dictionary. Other tensors in it are ignored."""
        found, own = parameters.read(weights, self._declared), self.state_dict()
        optional = {*self._measured, "gnnc.epoch"}
        if lacking := [name for name in own if name not in found and name not in optional]:
            raise ValueError(f"the weights lack {', '.join(lacking)}")
        for name in own.keys() & found.keys():
            if name.startswith("gnnc.") and found[name].numel() == own[name].numel():
                found[name] = found[name].reshape(own[name].shape).nan_to_num()
            skipped = int(name in self._tables)
            if found[name].shape[skipped:] != own[name].shape[skipped:]:
                shapes = list(found[name].shape), list(own[name].shape)
                raise ValueError(
                    f"{name} has the shape {shapes[0]}, and the model needs {shapes[1]}"
                )
        self.load_state_dict({name: found.get(name, own[name]) for name in own})
        return self

    def _load_from_state_dict(self, state: Mapping[str, Any], prefix: str, *more: Any) -> None:
        for name in self._tables:
            own, given = parameters.find(self, name), state.get(prefix + name)
            if given is not None and len(own) == 0:
                own.data = own.new_empty(len(given), *own.shape[1:])
        super()._load_from_state_dict(state, prefix, *more)

    def _size_tables(self, inputs: Inputs) -> None:
        for name, declared in self._tables.items():
            own, table = parameters.find(self, name), declared["Table"]
            if own.shape[0] == 0 and table in inputs.rows:
                with torch.inference_mode(False):
                    own.data = parameters.first_values(declared, inputs.rows[table]).to(own)
            elif own.shape[0] != 0 and table not in inputs.rows:
                inputs.rows[table] = own.shape[0]
            elif table in inputs.rows and own.shape[0] != inputs.rows[table]:
                raise ValueError(
                    f"{name} has {own.shape[0]} rows, but {table} has {inputs.rows[table]}"
                )

    def _measure(self, inputs: Inputs, name: str) -> None:
        if name.startswith("gnnc."):
            _, kind, table, field = name.split(".")
            measure = encoders.measure_fill if kind == "fills" else encoders.measure_references
            found = measure(inputs, table, field)
        else:
            wanted = [
                s for s in self._declared["Standardizations"] if name in (s["Mean"], s["Deviation"])
            ]
            found = encoders.measure_spread(inputs, wanted[0])[
                0 if name == wanted[0]["Mean"] else 1
            ]
        own = parameters.find(self, name)
        own.copy_(found.reshape(own.shape))
        self._unmeasured = [each for each in self._unmeasured if each != name]

    def _tensor(self, inputs: Inputs, name: str) -> Tensor:
        if name in self._unmeasured:
            self._measure(inputs, name)
        return parameters.find(self, name)  # type: ignore[no-any-return]

    def _field(self, inputs: Inputs, table: str, name: str) -> Tensor:
        field = name.partition(" ")[0]
        if name.endswith("(reference)"):
            references = self._tensor(inputs, f"gnnc.references.{table}.{field}")
            return torch.tensordot(
                encoders.compositions(inputs, table, field), references.double(), 1
            ).float()
        fill, fills = None, f"gnnc.fills.{table}.{field}"
        if fills in self._measured:
            fill = self._tensor(inputs, fills).float()
        if name.endswith("(log)"):
            logs = encoders.signed_log(inputs.view(table, name.removesuffix(" (log)")))
            mean = self._tensor(inputs, f"standardize.{table}.{field}.log.mean")
            return logs if fill is None else torch.where(logs.isnan(), mean, logs)
        return inputs.view(table, name, fill)

    def _value(self, inputs: Inputs, kind: str, table: str, name: str) -> Tensor:
        if kind == "field":
            return self._field(inputs, table, name)
        if kind == "random":
            return random_key(inputs.device)
        found = self._tensor(inputs, name)
        # The backward pass must find what the forward pass did.
        return found.clone() if kind == "moved" else found

    def forward(self, inputs: Mapping[str, Any]) -> dict[str, Tensor]:
        interface, reads = self._in_training if self.training else self._in_evaluation
        device = parameters.find(self, self._first).device if self._first else None
        given = Inputs(self._schema, inputs, device)
        if self._tables:
            self._size_tables(given)
        values, indexes, rows = [], [], []
        for kind, table, name in reads:
            values.append(
                given.cells(table, name)
                if kind == "cells"
                else self._value(given, kind, table, name)
            )
        for index in interface.indexes:
            indexes.append(given.index(index))
        for table in interface.tables:
            rows.append(given.count(table))
        key = program_key(interface, self._precision or precision_on(given.device))
        results = run_layer(key, values, indexes, rows)

        outputs, ends = {}, len(interface.outputs)
        for each, result in zip(interface.outputs, results):
            kind, _, name = each.key.partition(" ")
            if kind == "next":
                parameters.find(self, name).copy_(result)
            else:
                outputs[name] = (
                    result.nan_to_num(-1).long().squeeze(-1) if each.categories else result
                )
            if each.built:
                pairs, ends = results[ends].long(), ends + 1
                outputs[f"{name}.edges"] = pairs.flip(0) if each.reversed else pairs
        return outputs


def _reads(interface: Interface, schema: Schema) -> list[tuple[str, str, str]]:
    """For each input: how to get it, its table and its name."""
    moved = {each.name for each in interface.outputs if each.key.startswith("next ")}
    found = []
    for each in interface.inputs:
        kind, name = each.key.partition(" ")[0], each.name or "gnnc.epoch"
        if kind == "field":
            name = name.removeprefix(f"{each.set}.")
            declared = schema.keys.get(f"{each.set}.{name.partition(' (')[0]}", ("", None))[1]
            if declared["Kind"] == TIME if declared else name not in ("(counted)", "(label)"):
                raise ValueError(f"a module takes no times: give {name} of {each.set} as floats")
            if declared and declared["Name"] == name and declared["Fill"] is None:
                kind = kind if declared["FillsWithMean"] else "cells"
        found.append(("moved" if kind == "param" and name in moved else kind, each.set, name))
    return found


def _note_unmeasured(module: Any, _: Any) -> None:
    module._unmeasured = [n for n in module._measured if parameters.find(module, n).isnan().any()]

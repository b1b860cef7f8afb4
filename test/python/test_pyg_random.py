"""Random programs as modules, against the reference evaluator.

python -m python.test_pyg_random FIRST LAST tries other seeds.
"""

import re
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import torch

from e2e import support
from gnnc.torch import Module
from reference.dataset import CATEGORY, FLOAT, _read_field
from reference.evaluator import F32_ROUNDING, Rounding, Step, with_statistics
from reference.tensors import worst_error

sys.path.append(str(support.ROOT / "test/random"))
from samples import generate, optional_passes

TOLERANCE, SHARE = 1e-4, 0.01
# A module has other draws, no times or text, and only 32 bits for constants and references.
LEFT_OUT = re.compile(
    r"\b(uniform|normal|coin|shuffle|words|categories|reference)\((?![\d.]+\))|: time"
)


def inputs_of(declared, data):
    given = {}
    for table in declared["Tables"]:
        name, rows = table["Name"], data.tables[table["Name"]]
        given[f"{name}.split"] = rows.fields["(split)"]
        if "src" in rows.maps:
            given[name] = np.stack([rows.maps["src"], rows.maps["dst"]])
        if "graph" in rows.maps:
            given[f"{name}.graph"] = rows.maps["graph"]
        for each in (field for field in table["Fields"] if field["Used"]):
            cells = _read_field(rows.columns, each | {"Fill": None}, rows.size)
            kind = {FLOAT: np.float32, CATEGORY: np.int64}[each["Kind"]]
            given[f"{name}.{each['Name']}"] = cells.astype(kind)
    return {key: torch.from_numpy(each) for key, each in given.items()}


def seed_for(output):
    return np.where(np.isnan(output), 0, np.cos(np.arange(output.size)).reshape(output.shape))


def by_reference(inputs, rounding=None):
    step = Step(*inputs, None, rounding=rounding)
    found = step.outputs()
    seeds = []
    for op in step._ops("output"):
        value = op.operands[0]
        seeds.append(
            (value, seed_for(found[op.arguments[0]]).reshape(step.shape(step.types[value])))
        )
    gradients = step.pull_back(seeds)
    for op in step._ops("param"):
        key = f"gradient of {op.arguments[0]}"
        found[key] = found.get(key, 0) + gradients.get(op.result, 0 * step.values[op.result])
    return found


def by_module(model, inputs, expected):
    module = Module(model).load_weights(with_statistics(*inputs)).eval()
    outputs = module(inputs_of(inputs[0].declared, inputs[1]))
    smooth = {name: each for name, each in outputs.items() if each.requires_grad}
    seeds = [torch.from_numpy(seed_for(expected[name])).float() for name in smooth]
    torch.autograd.backward(list(smooth.values()), seeds)
    for name, each in module.named_parameters():
        outputs[f"gradient of {name}"] = 0 * each if each.grad is None else each.grad
    return {
        name: outputs[name].detach().numpy().reshape(each.shape) for name, each in expected.items()
    }


def fault_of(seed, folder):
    """None if the sample cannot be compared, and nothing if it agrees."""
    inputs = generate(seed, optional_passes()).write(folder)
    text = (folder / "model.gnn").read_text()
    if LEFT_OUT.search(text) or "output" not in text:
        return None
    expected = by_reference(inputs)
    error, where = worst_error(by_module(folder / "model.gnn", inputs, expected), expected, SHARE)
    if error <= TOLERANCE:
        return ""
    rounded = (by_reference(inputs, Rounding(F32_ROUNDING, each)) for each in (None, 1, 2, 3))
    if any(worst_error(each, expected, SHARE)[0] > TOLERANCE / 3 for each in rounded):
        return None
    return f"{where} is off by {error:.2g}"


class Random(unittest.TestCase):
    seeds = range(60)

    def test_outputs_and_gradients(self):
        compared = 0
        for seed in self.seeds:
            with (
                self.subTest(seed),
                tempfile.TemporaryDirectory() as folder,
                np.errstate(all="ignore"),
            ):
                fault = fault_of(seed, Path(folder))
                compared += fault is not None
                self.assertFalse(fault)
        self.assertGreater(compared, len(self.seeds) / 3)


if __name__ == "__main__":
    Random.seeds = range(*map(int, sys.argv[1:3]))
    unittest.main(argv=sys.argv[:1])

"""A quick run of random programs, and tests of the machinery that judges them."""

import math
import re
import unittest
from dataclasses import replace
from unittest import mock

import numpy as np

from check import check
from e2e import support
from reference.derivatives import add_gradient
from reference.differences import finite_difference_error
from reference.evaluator import Step
from reference.functions import FUNCTIONS
from samples import generate, optional_passes
from shrink import shrink
from values import in_order, source_text

SAMPLES = 300 if support.FULL else 30
RARE_CALLS = (
    "gradient complete knn keep turns displacement rank norm log_softmax cross clamp transpose "
    "reference uniform normal coin shuffle"
)
# What so few samples may lack, as patterns of source text.
RARE = [
    *(rf"\b{name}\(" for name in RARE_CALLS.split()),
    *(r"radius\([^=]*\n", "cell =", "over =", "label_smoothing", "training", "epoch"),
    # A second derivative, a parameter on edges, and a layer as an argument.
    *(r"(\w+) = gradient.*\n.*gradient\(sin\(\1\)", r"param \w+: e\d", r"GPS\(.*(GCN|GINE)"),
]


def text_of(sample):
    return source_text(sample.tables, sample.roots)


def rare_in(sample):
    text = text_of(sample)
    return {pattern for pattern in RARE if re.search(pattern, text)}


class Samples(support.TestCase):
    def agrees(self, sample):
        outcome = check(sample, self.folder / "sample")
        with self.subTest(seed=sample.seed):
            advice = f"see test/random/run {sample.seed}: {outcome}"
            self.assertNotEqual(outcome.verdict, "fails", advice)
        return outcome.verdict == "agrees"

    def test_trainers_agree_with_the_reference(self):
        samples = [generate(seed, optional_passes()) for seed in range(SAMPLES + 500)]
        agreed = [sample for sample in samples[:SAMPLES] if self.agrees(sample)]
        self.assertGreater(len(agreed), 0.6 * SAMPLES)
        # Later samples make up for what those lack, the one that has most of it first.
        lacking = set(RARE).difference(*map(rare_in, agreed))
        spare = {sample: rare_in(sample) for sample in samples[SAMPLES:]}
        while lacking:
            sample = max(spare, key=lambda each: len(spare[each] & lacking))
            found = spare.pop(sample) & lacking
            self.assertTrue(found, f"no sample that agrees has {lacking}")
            if self.agrees(sample):
                lacking -= found

    def test_the_reference_agrees_with_finite_differences(self):
        checked = 0
        for seed in range(SAMPLES):
            sample = replace(generate(seed), most_rows=12)
            inputs = sample.write(self.folder)
            step = Step(*inputs)
            # No step is small enough to follow the sine of a huge value, and a loss with no
            # training rows is undefined.
            smooth = step.largest_value() < 1e9 and not math.isnan(step.loss())
            if smooth and "stop_gradient" not in text_of(sample):
                self.assertLessEqual(finite_difference_error(*inputs), 1e-5, f"seed {seed}")
                checked += 1
        self.assertGreater(checked, 0.6 * SAMPLES)

    def test_the_references_two_ways_to_differentiate_agree(self):
        for seed in range(SAMPLES):
            step = Step(*replace(generate(seed), most_rows=12).write(self.folder))
            value = next(op for op in step.ops if op.name == "loss").operands[0]
            if np.isnan(step.values[value]).any() or step.largest_value() > 1e9:
                continue
            expected = step.pull_back([(value, np.ones(step.values[value].shape))])
            whole = math.hypot(*(np.linalg.norm(each.ravel()) for each in expected.values()))
            for op in [op for op in step.ops if op.name == "param"]:
                with np.errstate(all="ignore"):
                    actual = step.values[add_gradient(step, value, op.result)]
                error = np.linalg.norm((actual - expected.get(op.result, 0)).ravel())
                self.assertLessEqual(error, 1e-9 * (1 + whole), f"seed {seed}")

    def test_a_slightly_wrong_slope_is_found_and_shrunk(self):
        value, slope = FUNCTIONS["silu"]
        samples = (replace(generate(seed), precision="f32", most_rows=6) for seed in range(999))
        samples = (s for s in samples if "silu" in text_of(s) and 12 < len(in_order(s.roots)) < 18)
        folder = self.folder / "sample"
        with mock.patch.dict(FUNCTIONS, silu=(value, lambda x: 1.01 * slope(x))):
            outcomes = ((sample, check(sample, folder)) for sample in samples)
            sample, failure = next(entry for entry in outcomes if entry[1].verdict == "fails")
            small = shrink(sample, failure, folder, float("inf"))
        self.assertIn("silu", text_of(small))
        self.assertLess(len(in_order(small.roots)), 7)


if __name__ == "__main__":
    unittest.main()

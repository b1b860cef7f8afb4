"""A quick run of random programs, and tests of the machinery that judges them."""

import math
import unittest
from dataclasses import replace
from unittest import mock

from check import check
from e2e import support
from reference.differences import finite_difference_error
from reference.evaluator import Step
from reference.functions import FUNCTIONS
from samples import generate, optional_passes
from shrink import shrink
from values import in_order, source_text

SAMPLES = 300 if support.FULL else 30


def text_of(sample):
    return source_text(sample.tables, sample.roots)


class Samples(support.TestCase):
    def test_trainers_agree_with_the_reference(self):
        agreed = 0
        for seed in range(SAMPLES):
            with self.subTest(seed=seed):
                outcome = check(generate(seed, optional_passes()), self.folder / "sample")
                self.assertNotEqual(
                    outcome.verdict, "fails", f"see test/random/run {seed}: {outcome}"
                )
                agreed += outcome.verdict == "agrees"
        self.assertGreater(agreed, 0.6 * SAMPLES)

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

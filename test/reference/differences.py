"""Checks the evaluator's gradients against finite differences of its loss."""

import numpy as np

from reference.evaluator import Step

# A step may straddle a kink, or be lost in rounding, so the best of several counts.
STEPS = (1e-5, 1e-7, 1e-9)


def finite_difference_error(program, data, weights):
    """The worst error along a random direction of each parameter, relative to the gradient."""
    random = np.random.default_rng(0)
    exact = Step(program, data, weights)
    gradients = exact.gradients()
    whole = np.linalg.norm([np.linalg.norm(g.ravel()) for g in gradients.values()])
    # A gradient that cancels to 0 is measured against what a difference of losses can resolve.
    whole = max(whole, 1e-4 * abs(exact.loss()), 1e-30)

    def error(name, direction, size):
        above, below = (
            Step(program, data, weights | {name: weights[name] + step * direction}).loss()
            for step in (size, -size)
        )
        return abs((above - below) / (2 * size) - (gradients[name] * direction).sum()) / whole

    directions = {name: random.standard_normal(g.shape) for name, g in gradients.items()}
    return max(min(error(*entry, size) for size in STEPS) for entry in directions.items())

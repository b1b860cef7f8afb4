"""Cuts a failing sample down while it fails in the same way."""

import re
import time
from dataclasses import replace

from check import check
from values import Value, in_order, substitute


def _parameter_like(value, rows, name):
    """A leaf of the value's shape. One on edges takes it from their source."""
    if not (rows and rows.source):
        text = f"param {{name}}: {rows.text if rows else ''}{list(value.shape)} = zeros"
        return Value(name, rows, value.shape, text)
    words = set(re.findall(r"\w+", rows.text))
    definitions = (each for each in in_order([value]) if words.intersection(each.sets))
    operands = _parameter_like(value, rows.source, f"{name}p"), *definitions
    return Value(name, rows, value.shape, "{name} = {0}[src]", operands, over=rows)


def _with_loss_on(value):
    loss = Value("loss", value.rows, value.shape, "loss 2 + sin({0})", (value,))
    if value.rows and value.rows.joins_edges:
        return (loss,)
    return loss, replace(loss, name="out", text="output out = {0}")


def _smaller_programs(roots):
    values = [v for v in in_order(roots) if v not in roots and not v.categories and not v.sets]
    # Any other cell may be nearly flat, and have too many images.
    cells = in_order(v.operands[1] for v in in_order(roots) if "cell =" in v.text)
    values = [value for value in values if value not in cells]
    for root in roots:
        rest = tuple(other for other in roots if other is not root)
        if any(other.text.startswith("loss") for other in rest):
            yield rest
    for value in values:
        if value.operands and not (value.rows and "self_loops" in value.rows.text):
            yield _with_loss_on(value)
        for new in [*value.operands, _parameter_like(value, value.rows, f"{value.name}p")]:
            if new.type == value.type and value.operands:
                yield substitute(roots, value, new)


def _size(roots):
    return len(in_order(roots))


def _kind(failure):
    """Tells a wrong result, a crash and each refusal from the others."""
    error = re.search(r"error: (?:\S+:\d+: )?([a-z ]*)", failure.reason)
    return failure.reason[:3], error and error[1]


def shrink(sample, failure, folder, seconds):
    """Returns the smallest sample found in about that time."""
    deadline = time.monotonic() + seconds

    def fails(candidate):
        if time.monotonic() > deadline:
            return False
        outcome = check(candidate, folder, [failure.stage])
        return outcome.stage == failure.stage and _kind(outcome) == _kind(failure)

    for change in ({"flags": ()}, {"precision": "f32"}, {"most_rows": 60}, {"most_rows": 6}):
        if (candidate := replace(sample, **change)) != sample and fails(candidate):
            sample = candidate
    # A cut that saved nothing once is unlikely to later, so each is tried only once.
    tried = set()
    while True:
        names = {value.name for value in in_order(sample.roots)}
        size = _size(sample.roots)
        smaller = [roots for roots in _smaller_programs(sample.roots) if _size(roots) < size]
        for roots in sorted(smaller, key=lambda roots: abs(_size(roots) - size / 2)):
            cut = frozenset(names ^ {value.name for value in in_order(roots)})
            if cut not in tried and fails(replace(sample, roots=roots)):
                sample = replace(sample, roots=roots)
                break
            tried.add(cut)
        else:
            return sample

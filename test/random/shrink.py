"""Cuts a failing sample down while it fails in the same way."""

import time
from dataclasses import replace

from check import check
from values import Value, in_order, substitute


def _parameter_like(value):
    """A leaf with the value's type. An edge value takes it from its source."""
    rows = value.rows
    nodes = rows and (rows.source or rows)
    text = f"param {{name}}: {nodes.text if nodes else ''}{list(value.shape)} = zeros"
    leaf = Value(f"{value.name}p", nodes, value.shape, text)
    if rows and rows.source:
        return Value(value.name, rows, value.shape, "{name} = {0}[src]", (leaf,), over=rows)
    return leaf


def _with_loss_on(value):
    loss = Value("loss", value.rows, value.shape, "loss 2 + sin({0})", (value,))
    return loss, replace(loss, name="out", text="output out = {0}")


def _smaller_programs(roots):
    values = [value for value in in_order(roots) if value not in roots and not value.categories]
    for root in roots:
        rest = tuple(other for other in roots if other is not root)
        if any(other.text.startswith("loss") for other in rest):
            yield rest
    for value in values:
        if value.operands and not (value.rows and "self_loops" in value.rows.text):
            yield _with_loss_on(value)
        for new in [*value.operands, _parameter_like(value)]:
            if new.type == value.type and value.operands:
                yield substitute(roots, value, new)


def _size(roots):
    return len(in_order(roots))


def shrink(sample, failure, folder, seconds):
    """Returns the smallest sample found in about that time."""
    deadline = time.monotonic() + seconds

    def fails(candidate):
        if time.monotonic() > deadline:
            return False
        outcome = check(candidate, folder, [failure.stage])
        # A reason's first word tells a wrong result from a crash or a refusal.
        return outcome.stage == failure.stage and outcome.reason[:3] == failure.reason[:3]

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

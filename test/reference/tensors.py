"""Reads, writes and compares dictionaries of arrays."""

import json

import numpy as np

from e2e import support


def read_arrays(path):
    tensors = support.read_tensors(path)
    return {name: np.array(t.values, dtype=float).reshape(t.shape) for name, t in tensors.items()}


def write_arrays(path, arrays):
    """As safetensors: in F32, but for what a weights file keeps of the data, which is in F64."""
    header, body = {}, b""
    for name, array in arrays.items():
        size = 8 if name.startswith("gnnc.") else 4
        offsets = [len(body), len(body) + size * array.size]
        header[name] = {"dtype": f"F{8 * size}", "shape": array.shape, "data_offsets": offsets}
        body += array.astype(f"<f{size}").tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + body)


def worst_error(actual, expected, share=0.01):
    """The largest relative L2 error of an array, and its name.

    A gradient that is less than `share` of the whole gradient is measured against that share,
    because some are exactly 0 in real arithmetic only.
    """
    norms = {name: np.linalg.norm(np.ravel(value)) for name, value in expected.items()}
    whole = np.linalg.norm([norm for name, norm in norms.items() if name.startswith("grad.")])
    errors = [(0.0, "")]
    for name, value in expected.items():
        if name not in actual or np.size(actual[name]) != np.size(value):
            return np.inf, f"the shape of {name}"
        # An undefined loss or metric.
        if np.ndim(value) == 0 and np.isnan(value) and np.isnan(actual[name]):
            continue
        distance = np.linalg.norm(np.ravel(actual[name]) - np.ravel(value))
        scale = max(norms[name], whole * share if name.startswith("grad.") else 0, 1e-30)
        errors.append((np.inf if np.isnan(distance) else distance / scale, name))
    return max(errors)

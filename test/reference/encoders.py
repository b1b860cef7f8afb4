"""The fields that the runtime derives from a table's cells and its training rows."""

import ctypes
import ctypes.util
import functools
import re

import numpy as np

NUMBERS, NAME_SET, WORDS = 0, 1, 2


@functools.cache
def _xxh3():
    function = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    return function


def _hashed(text, size):
    """For ASCII text."""
    words = [word.encode() for word in re.findall("[a-z0-9]+", text.lower())]
    counts = np.bincount([_xxh3()(word, len(word)) % size for word in words], minlength=size)
    return np.sqrt(counts / max(len(words), 1))


def _sets(cells, declared, measured):
    sets = [{name.strip() for name in cell.split(declared["Separator"])} - {""} for cell in cells]
    names = sorted(set().union(*(sets[row] for row in np.flatnonzero(measured))))
    names += [None] * (declared["Categories"] - len(names))
    return np.array([[float(name in each) for name in names] for each in sets])


def signed_log(values):
    return np.sign(values) * np.log1p(abs(values))


def measured_rows(rows):
    """Those that statistics are taken from."""
    training = rows.split == "train"
    return (training | ~training.any()) & (True if rows.counted is None else rows.counted)


def encode(rows, declared, read):
    """`read` gives the field under another declaration. A text's is its cells."""
    name = declared["Name"]
    if declared["Cells"] == WORDS:
        rows.fields[name] = np.array([_hashed(c, *declared["Shape"]) for c in rows.fields[name]])
    elif declared["Cells"] == NAME_SET:
        rows.fields[name] = _sets(rows.fields[name], declared, measured_rows(rows))
    elif declared["ReadsMissing"] or declared["FillsWithMean"]:
        values = read(declared | {"Fill": None})
        empty = np.isnan(values) if values.ndim > 1 else values[:, None] < 0
        rows.fields[f"{name} (missing)"] = empty.astype(float)
        if declared["FillsWithMean"]:
            mean = np.nanmean(values[measured_rows(rows)], axis=0)
            rows.fields[name] = np.where(empty, mean, values)
            rows.fields[f"{name} (measured)"] = values


def fit_references(graphs, declared, nodes, schema):
    """The least-squares fit of least norm, and each graph's sum of it."""
    name, by = declared["Name"], declared["ReferenceCategory"]
    (table,) = (each for each in schema["Tables"] if each["Name"] == declared["ReferenceNodes"])
    (kinds,) = (each["Categories"] for each in table["Fields"] if each["Name"] == by)
    counts = np.zeros((graphs.size, kinds))
    np.add.at(counts, (nodes.maps["graph"], nodes.fields[by]), 1)
    columns = []
    for column in graphs.fields[name].reshape(graphs.size, -1).T:
        known = measured_rows(graphs) & np.isfinite(column)
        columns.append(np.linalg.lstsq(counts[known], column[known], rcond=1e-9)[0])
    graphs.references[name] = np.stack(columns, axis=1)
    sums = counts @ graphs.references[name]
    graphs.fields[f"{name} (reference)"] = sums.reshape(graphs.fields[name].shape)

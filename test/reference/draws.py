"""The random bits that runtime/abi/gnnc_abi.h defines."""

import numpy as np

WORD = 0xFFFFFFFF
GOLDEN = 0x9E3779B9


def _mix(x):
    x = x & WORD
    x = ((x ^ (x >> 16)) * 0x85EBCA6B) & WORD
    x = ((x ^ (x >> 13)) * 0xC2B2AE35) & WORD
    return x ^ (x >> 16)


def random_key(seed, step):
    low = _mix(seed + GOLDEN)
    first = _mix(_mix((seed >> 32) ^ low) + step * GOLDEN)
    return first, _mix((low ^ first) + (step >> 32))


def edge_ids(first, second, images=None):
    """Those of built edges, from the ids of the two rows that decide each."""

    def words(numbers):
        return (numbers & WORD).astype(np.uint64)

    ids = _mix(words(first) + GOLDEN) + words(second)
    for along in () if images is None else images.T:
        ids = _mix(ids) + words(along)
    return (ids & WORD).astype(np.int64)


def random_bits(key, stream, ids, width):
    row = ids.astype(np.uint64)[:, None]
    base = _mix(_mix(row ^ key[0]) + ((key[1] + stream * GOLDEN) & WORD))
    return _mix(base + np.arange(width, dtype=np.uint64) * GOLDEN)

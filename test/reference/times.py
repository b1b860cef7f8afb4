"""The floats that are worked out from times. An age needs a seed, which no whole graph has."""

import datetime
import operator

import numpy as np

FUNCTIONS = {
    "-": operator.sub,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "weekday": datetime.datetime.weekday,
    **{part: operator.attrgetter(part) for part in ("year", "month", "day", "hour")},
}


def _read_time(cell):
    if cell.lstrip("-").isdigit():
        return int(cell)
    date = datetime.datetime.fromisoformat(cell)
    return date.replace(tzinfo=date.tzinfo or datetime.UTC).astimezone(datetime.UTC)


def read_times(cells):
    """Integers or dates, with None for an empty cell."""
    return np.array([_read_time(cell) if cell else None for cell in cells], dtype=object)


def apply_to_times(function, operands):
    def number(times):
        result = 0 if None in times else FUNCTIONS[function](*times)
        return result.total_seconds() if isinstance(result, datetime.timedelta) else result

    values = np.array([number(times) for times in zip(*operands, strict=True)], dtype=np.float32)
    return values.astype(np.float64).reshape(-1, 1)

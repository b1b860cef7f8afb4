"""The apostrophe that keeps a spreadsheet from running a CSV cell such as `=1+1`.

runtime/data/formats/Formulas.h has the same rule.
"""

import re

_NEGATIVE_NUMBER = r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\Z"
_NEEDS_ESCAPE = re.compile(rf"'*[ \n]*(?!{_NEGATIVE_NUMBER})[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")


def escape(text: str) -> str:
    return "'" + text if _NEEDS_ESCAPE.match(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_ESCAPE.match(cell) else cell

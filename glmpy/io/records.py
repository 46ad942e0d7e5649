"""Lines of text as rows of cells, with the quotes that R's ``read.table`` and spreadsheets write."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from glmpy.errors import GlmpyError

BLANKS = " "  # as a separator, any run of blanks and tabs
MAX_CELL_LINES = 10_000  # a quote that stays open for longer was never meant to open a cell

# A quoted cell as spreadsheets write it, as R's write.table does, and in single quotes.
_QUOTED = r""""(?P<doubled>[^"]*(?:""[^"]*)*)"|"(?P<escaped>(?:[^"\\]|\\.)*)"|'(?P<single>(?:[^'\\]|\\.)*)\'"""


class Row(NamedTuple):
    """One row of a file."""

    line: int  # where it starts, counting from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        """How many of its cells are not empty."""
        return sum(map(bool, self.cells))


@cache
def _cell_pattern(sep: str) -> re.Pattern[str]:
    if sep == BLANKS:
        return re.compile(rf"[ \t]*(?:{_QUOTED}|(?P<plain>[^ \t]+))(?=[ \t]|\Z)", re.DOTALL)
    mark = re.escape(sep)
    return re.compile(rf" *(?:{_QUOTED}|(?P<plain>[^{mark}]*)) *{mark}", re.DOTALL)


def _split(text: str, sep: str) -> list[str] | None:
    """The cells of a row, or None if a quote is still open at its end."""
    if '"' not in text and "'" not in text:
        return text.split() if sep == BLANKS else [cell.strip() for cell in text.split(sep)]
    cells = []
    for found in _cell_pattern(sep).finditer(text if sep == BLANKS else text + sep):
        kind = str(found.lastgroup)
        cell = found[kind]
        if kind == "plain" and cell.startswith('"') and cell.count('"') % 2:
            return None
        if kind == "doubled":
            cell = cell.replace('""', '"')
        elif kind != "plain":
            cell = re.sub(r"""\\(["'])""", r"\1", cell)
        cells.append(cell.strip())
    return cells


def next_row(number: int, line: str, lines: Iterator[tuple[int, str]], sep: str) -> Row:
    """The row that starts with a line. A cell that holds line breaks takes more from ``lines``."""
    cells = _split(line.removesuffix("\n"), sep)
    for _, more in lines if cells is None else ():
        line += more
        cells = _split(line.removesuffix("\n"), sep) if '"' in more else None
        if cells is not None or line.count("\n") > MAX_CELL_LINES:
            break
    if cells is None:
        raise GlmpyError(f"line {number} has a quote that never closes.")
    return Row(number, cells)


def quoted_line(cells: list[str], sep: str) -> str:
    """A row in the one spelling that pandas is asked to read."""
    return sep.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"

"""A text file's separator and header, guessed from its first lines. Every later row is checked against the guess."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from glmpy.errors import GlmpyError
from glmpy.formula.labels import looks_numeric
from glmpy.io.records import BLANKS, Row, next_row

SEPARATORS = ("\t", ";", ",", "|", BLANKS)  # of equally good readings, the first wins
SAMPLE_LINES = 200
TYPICAL_ROWS = 40  # from the middle of the sample, below any title: they show the width and the numeric columns
REGULAR_SHARE = 0.7  # of the sample's rows, which must have the same width; the rest may be notes


@dataclass(frozen=True)
class FileLayout:
    """One reading of the first lines."""

    sep: str
    rows: list[Row]  # from the header on
    width: int
    numeric: list[int]  # the columns that hold mostly numbers

    def numeric_cells(self, row: Row) -> list[str]:
        """A row's cells in the numeric columns. A row that is one short lacks R's row name."""
        cells = ["", *row.cells] if len(row.cells) == self.width - 1 else row.cells
        return [cells[j] for j in self.numeric if j < len(cells)]

    def words(self, row: Row) -> int:
        """How many numeric columns have a word in this row, as they do in a header."""
        worded = [cell for cell in self.numeric_cells(row) if re.search(r"[^\W\d]", cell)]
        return sum(not looks_numeric(cell) and cell not in ("NA", "NaN") for cell in worded)

    def is_comment(self, row: Row) -> bool:
        """Whether a row below the header begins with #, and could not be data whose first cell does."""
        if not row.cells[0].startswith("#") or row.cells[0].upper() == "#N/A":
            return False
        return len(row.cells) != self.width or row.cells[0] == "#" or 0 in self.numeric or self.words(row) > 0


def _sample_rows(lines: Sequence[tuple[int, str]], sep: str) -> list[Row]:
    rows = []
    remaining = iter(lines)
    with suppress(GlmpyError):  # the sample may end inside a quoted cell
        for number, line in remaining:
            rows.append(next_row(number, line, remaining, sep))
    return [row for row in rows if row.filled]


def _is_above_header(layout: FileLayout, filled_columns: int) -> bool:
    """Whether the first row is a title or a comment."""
    first, second = layout.rows[:2]
    next_is_header = layout.words(second) > 0
    if first.cells[0].startswith("#"):  # it may be the header, as in "# of visits"
        return next_is_header or second.cells[0].startswith("# ") or abs(len(first.cells) - layout.width) > 1
    is_narrow = first.filled < filled_columns - 1
    is_narrow |= first.filled < min(filled_columns, second.filled) and next_is_header
    is_prose = layout.words(first) < layout.words(second) == len(layout.numeric) and len(layout.rows) > 2
    is_wide = len(first.cells) > layout.width and bool(first.cells[-1]) and next_is_header
    return is_narrow or is_prose or is_wide or first.cells[0].startswith("sep=")


def _read_with(sep: str, lines: Sequence[tuple[int, str]], find_header: bool) -> FileLayout | None:
    rows = _sample_rows(lines, sep)
    if not rows:
        return None
    uncommented = [row for row in rows if not row.cells[0].startswith("#")]
    candidates = uncommented if len(uncommented) > 1 else rows
    typical = candidates[len(candidates) // 2 :][:TYPICAL_ROWS]
    width = Counter(len(row.cells) for row in typical).most_common(1)[0][0]
    columns = [list(filter(None, cells)) for cells in zip(*(r.cells for r in typical if len(r.cells) == width))]
    numeric = [j for j, column in enumerate(columns) if sum(map(looks_numeric, column)) > len(column) / 2]
    layout = FileLayout(sep, rows, width, numeric)
    while find_header and len(layout.rows) > 1 and _is_above_header(layout, sum(map(bool, columns))):
        layout = replace(layout, rows=layout.rows[1:])
    header, *body = layout.rows
    if header.cells[0] == "#" and len(header.cells) > width:  # as NumPy writes a header
        header = header._replace(cells=header.cells[1:])
    return replace(layout, rows=[header, *(row for row in body if not layout.is_comment(row))])


class _Merit(NamedTuple):
    """Compared from the first field to the last."""

    header_has_names: bool
    rows_are_regular: bool
    header_fits: bool
    separator_is_a_sign: bool


def _merit(layout: FileLayout) -> _Merit:
    header, *body = layout.rows
    same_width = sum(len(row.cells) == layout.width for row in body) >= REGULAR_SHARE * len(body)
    is_regular = layout.width > 1 and same_width and abs(len(header.cells) - layout.width) <= 1
    has_names = is_regular and (layout.words(header) > 0 or not layout.numeric)
    # A header that is one short is right if the rows end with a separator or begin with R's row names.
    firsts = [row.cells[0] for row in body]
    begin_with_names = 0 not in layout.numeric or (all(map(str.isdigit, firsts)) and len(set(firsts)) == len(firsts))
    fits = len(header.cells) >= layout.width or begin_with_names or not any(row.cells[-1] for row in body)
    is_sign = is_regular and header.filled > 1 and layout.sep != BLANKS
    return _Merit(has_names, is_regular, fits, is_sign)


def _best(layouts: list[FileLayout]) -> FileLayout:
    best = max(layouts, key=lambda layout: (_merit(layout), len(layout.rows[0].cells) == layout.width))
    whole_lines = layouts[0]  # split at tabs, of which a file of one column has none
    has_one_name = best.rows[0].filled == 1 and best.sep == ","  # perhaps above numbers with decimal commas
    if whole_lines.width > 1 or (_merit(best).rows_are_regular and not has_one_name):
        return best
    if not re.search("[,;]", whole_lines.rows[0].cells[0]):
        return whole_lines
    return max(layouts, key=lambda layout: (layout.sep != BLANKS, len(layout.rows[0].cells)))


def _check_header(layout: FileLayout, na_strings: Collection[str]) -> None:
    """Refuse a guess that would take data for names, or names for data."""
    first, *rest = layout.rows
    if not layout.words(first) and any(map(looks_numeric, layout.numeric_cells(first))):
        raise GlmpyError(
            f"line {first.line} holds numbers where the columns' names should be. "
            "Pass header=False if the file has no header, or header=True if those are the names."
        )
    if len(rest) < 2 or first.filled < 2 or any(map(looks_numeric, rest[0].cells)):
        return
    if any(cell not in na_strings for cell in layout.numeric_cells(rest[0])):
        raise GlmpyError(
            f"lines {first.line} and {rest[0].line} both look like a header, or the second holds units. "
            f"Delete one, or pass skip={rest[0].line - 1} to use the second."
        )


def guess_layout(
    lines: Sequence[tuple[int, str]], sep: str | None, find_header: bool, na_strings: Collection[str]
) -> FileLayout:
    """The best reading of some numbered lines."""
    present = [mark for mark in SEPARATORS if mark == "\t" or any(mark in line for _, line in lines)]
    readings = (_read_with(mark, lines, find_header) for mark in ([sep] if sep else present))
    layouts = [layout for layout in readings if layout is not None]
    if not layouts:
        raise GlmpyError("it has no rows, or a quote that never closes.")
    layout = layouts[0] if sep else _best(layouts)
    if find_header:
        _check_header(layout, na_strings)
    return layout

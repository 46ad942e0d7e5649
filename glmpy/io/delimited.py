"""Delimited text. Each row is checked as it streams past, and pandas parses the rows that are data."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.formula.columns import has_identifiers
from glmpy.formula.labels import looks_numeric
from glmpy.io.cells import Spelling, TextColumn, decimal_marks
from glmpy.io.layout import SAMPLE_LINES, FileLayout, guess_layout
from glmpy.io.records import BLANKS, Row, next_row, quoted_line
from glmpy.io.row_labels import row_labels

LINES_AT_ONCE = 2048
# Before 3.1, pandas' default parser of numbers drops what follows the 17th digit, leading zeros included.
_HAS_EXACT_PARSER = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EVERY_DIGIT: dict[str, Any] = {} if _HAS_EXACT_PARSER else {"float_precision": "round_trip"}
_TOTALS = re.compile(r"[\W_]*(grand )?(totals?|sum):?[\"']?\s*([,;|\t]|$| +[-\d])", re.IGNORECASE)


class _LineReader(io.TextIOBase):
    """Lines as a file that pandas can read."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines = lines

    def read(self, size: int | None = -1) -> str:
        return "".join(islice(self.lines, LINES_AT_ONCE))


def _is_note(layout: FileLayout, row: Row) -> bool:
    """Whether a row could be a remark below the table."""
    if layout.width == 1 or row.cells[0] in ("", "NA") or looks_numeric(row.cells[0]):
        return False
    if len(row.cells) != layout.width:
        return row.filled == 1 or not any(map(looks_numeric, row.cells))
    return row.filled == 1 and (0 in layout.numeric or " " in row.cells[0])


def _checked_line(layout: FileLayout, row: Row, width: int) -> str:
    """A row for pandas, which would pad a short one at its end, wherever the cell was lost."""
    cells = row.cells
    header = layout.rows[0].cells
    extra = cells[width:]
    if any(extra) and not extra[0].startswith("#"):
        raise GlmpyError(f"line {row.line} has {len(cells)} cells, not {width}. Quote any cell with {layout.sep!r}.")
    needed = width if header[-1] else width - 1  # the header may end with a separator
    if len(cells) < needed:
        raise GlmpyError(f"line {row.line} has {len(cells)} cells, not {width}. Write NA for a missing one.")
    return quoted_line([*cells, ""][:width], layout.sep)


def _data_lines(lines: Iterator[tuple[int, str]], layout: FileLayout, width: int) -> Iterator[str]:
    """The rows of data, without blank rows, comments and closing notes."""
    sep = layout.sep
    last_line = ""
    separators = width - 1
    odd_starts = ("#", " ", "'", sep)
    empty_end = sep * max(separators, 1) + "\n"
    notes: list[Row] = []  # they are data after all if more data follows
    for number, line in lines:
        # Nearly every line passes these quick tests, and goes to pandas as it is.
        count = len(line.split()) - 1 if sep == BLANKS else line.count(sep)
        is_plain = count == separators and not (line.startswith(odd_starts) or line.endswith(empty_end))
        has_odd_quotes = "'" in line or ('"' in line and ("\\" in line or line.count('"') % 2 or sep == BLANKS))
        if not is_plain or has_odd_quotes or line[-1] != "\n":
            row = next_row(number, line, lines, sep)
            if not row.filled or layout.is_comment(row):
                continue
            if _is_note(layout, row):
                notes.append(row)
                continue
            line = _checked_line(layout, row, width)
        if notes:
            yield from (_checked_line(layout, note, width) for note in notes)
            notes.clear()
        last_line = line
        yield line
    if width > 1 and _TOTALS.match(last_line.replace('"', "")):
        shown = last_line.replace('"', "").strip()
        raise GlmpyError(f"its last row, '{shown[:60]}', holds totals. Delete that row.")


@dataclass(frozen=True)
class TextFile:
    """A text file whose layout is known. It may be read more than once, so that it is never held whole."""

    open: Callable[[], TextIO]
    layout: FileLayout
    names: list[str]
    has_header: bool
    spelling: Spelling

    def parse(self, decimal: str, **options: Any) -> pd.DataFrame:
        """The rows of data, in columns that are numbered from 0."""
        with self.open() as file, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            lines = islice(_numbered(file), self.layout.rows[0].line - 1, None)
            if self.has_header:
                next_row(*next(lines), lines, self.layout.sep)
            return pd.read_csv(
                _LineReader(_data_lines(lines, self.layout, len(self.names))),
                sep=r"\s+" if self.layout.sep == BLANKS else self.layout.sep,
                engine="c",
                decimal=decimal,
                names=range(len(self.names)),
                na_values=list(self.spelling.na_strings),
                keep_default_na=False,
                skipinitialspace=True,
                **_EVERY_DIGIT,
                **options,
            )

    def read_as_text(self, table: pd.DataFrame, columns: list[int]) -> dict[int, TextColumn]:
        """Read some columns again, as they are spelt."""
        if not columns:
            return {}
        for j in columns:
            table[j] = False  # frees the first reading
        texts = self.parse(".", usecols=columns, dtype=str)
        return {j: TextColumn(self.names[j], texts[j], self.spelling) for j in columns}


def _numbered(file: TextIO) -> Iterator[tuple[int, str]]:
    yield 1, file.readline().removeprefix("\ufeff")
    yield from enumerate(file, 2)


def _column_names(layout: FileLayout, has_header: bool) -> list[str]:
    header, *body = layout.rows
    if not has_header:
        return [f"V{j + 1}" for j in range(layout.width)]
    if body and len(header.cells) == layout.width - 1:
        # R leaves the row names unnamed; other programs end each row with a separator.
        return ["", *header.cells] if any(row.cells[-1] for row in body) else [*header.cells, ""]
    return header.cells


def _lost_its_spelling(column: pd.Series) -> bool:
    """Whether pandas took only a part of a column for numbers, or rounded whole numbers that may be IDs."""
    if column.dtype == object:
        return pd.api.types.infer_dtype(column) not in ("string", "empty")
    return column.dtype == float and has_identifiers(column.to_numpy())


def _read_values(file: TextFile) -> pd.DataFrame:
    """The table, with one decimal mark if the whole file shows only one."""
    given, sep = file.spelling.decimal, file.layout.sep
    marks = decimal_marks({cell for row in file.layout.rows[1 : SAMPLE_LINES // 10] for cell in row.cells})
    usual = "," if sep == ";" else "."  # the convention that semicolons go with
    decimal = given or (next(iter(marks)) if len(marks) == 1 and sep != "," else usual)
    table = file.parse(decimal)
    texts = file.read_as_text(table, [j for j in table if _lost_its_spelling(table[j])])
    texts |= {j: TextColumn(file.names[j], table[j], file.spelling) for j in table if table[j].dtype.kind == "O"}
    marks = {mark for text in texts.values() for mark in text.decimal_marks}
    fractional = [j for j in table if table[j].dtype == float]
    if not given and (marks - {decimal} or any(text.needs_decimal_mark for text in texts.values())):
        texts |= file.read_as_text(table, fractional)  # whether 1.234 is a fraction now depends on every column
        marks = {mark for text in texts.values() for mark in text.decimal_marks}
    for j in list(texts):
        table[j] = texts.pop(j).values(marks, prefers_comma=sep == ";")
    return table


def _with_names(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Name the columns, drop unnamed empty ones, and make an unnamed first one the index."""
    for j, name in enumerate(names):
        if not name and table[j].isna().all():
            del table[j]
    first = table.columns[0]
    if table.shape[1] > 1 and not names[first] and table[first].is_unique:
        table.index = row_labels(pd.Index(table.pop(first).rename(None)))
    table.columns = pd.Index([names[j] or f"V{j + 1}" for j in table.columns])
    return table


def read_text(
    open_file: Callable[[], TextIO], spelling: Spelling, sep: str | None, skip: int | None, header: bool | None
) -> pd.DataFrame:
    """A table from text. Whatever is None is found from the file."""
    with open_file() as text:
        lines = list(islice(_numbered(text), skip or 0, (skip or 0) + SAMPLE_LINES))
    if any("\0" in line for _, line in lines):
        raise GlmpyError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")
    layout = guess_layout(lines, sep, skip is None and header is None, spelling.na_strings)
    has_header = header is not False
    file = TextFile(open_file, layout, _column_names(layout, has_header), has_header, spelling)
    return _with_names(file.parse(".", dtype=str) if spelling.as_text else _read_values(file), file.names)

"""Delimited text: find the separator, the header and the decimal mark; pandas reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.formula.values import looks_numeric
from glmpy.io.cells import decimal_marks, interpret

SEPARATORS = ("\t", ";", ",", "|", " ")  # of equally good readings, the first wins
_SAMPLE = 200


class _Row(NamedTuple):
    line: int  # where it starts, counting from 0
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class _Layout(NamedTuple):
    sep: str
    rows: list[_Row]  # from the header on
    width: int
    numeric: list[int]

    def words(self, row: _Row) -> int:
        """How many numeric columns have a word in this row. A row that is one short lacks R's row name."""
        cells = [""] * (len(row.cells) == self.width - 1) + row.cells
        own = [cells[j] for j in self.numeric if j < len(cells)]
        return sum(bool(re.search(r"[^\W\d]", c)) and not looks_numeric(c) and c not in ("NA", "NaN") for c in own)


def _rows(lines: list[str], sep: str) -> list[_Row]:
    reader = csv.reader((line.strip() for line in lines) if sep == " " else lines, delimiter=sep, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                rows.append(_Row(start, cells))
            start = reader.line_num
    except csv.Error:  # a quote that never closes under this separator
        return []
    return rows


def _layout(lines: list[str], sep: str, find_header: bool) -> _Layout | None:
    if not (rows := _rows(lines, sep)):
        return None
    body = rows[len(rows) // 2 :][:40]
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    columns = [[cell for cell in column if cell] for column in zip(*(r.cells for r in body if len(r.cells) == width))]
    numeric = [j for j, column in enumerate(columns) if sum(map(looks_numeric, column)) > len(column) / 2]
    layout, used = _Layout(sep, rows, width, numeric), sum(map(bool, columns))
    while find_header and len(layout.rows) > 1:
        first, second = layout.rows[:2]
        narrow = first.filled < used - 1 or (first.filled < min(used, second.filled) and layout.words(second) > 0)
        prose = layout.words(first) < layout.words(second) == len(numeric) and len(layout.rows) > 2
        ragged = len(first.cells) > width and first.cells[-1] and layout.words(second) > 0
        if not (narrow or prose or ragged or first.cells[0].startswith(("# ", "sep="))):
            break
        layout = layout._replace(rows=layout.rows[1:])
    return layout


def _merit(layout: _Layout) -> tuple[bool, bool, bool, bool]:
    """Whether the header holds names, the rows are regular, the separator is a sign, and the header is full."""
    header, *body = layout.rows
    regular = sum(len(row.cells) == layout.width for row in body) >= 0.7 * len(body)
    fits = layout.width > 1 and regular and -1 <= len(header.cells) - layout.width <= 1
    named = fits and (layout.words(header) > 0 or not layout.numeric)
    return named, fits, fits and header.filled > 1 and layout.sep != " ", len(header.cells) == layout.width


def _sniff(text: str, na_strings: Collection[str], sep: str | None, skip: int | None, header: bool | None) -> _Layout:
    lines = list(islice(io.StringIO(text[: 2**24]), skip or 0, (skip or 0) + _SAMPLE))
    marks = [mark for mark in SEPARATORS if any(mark in line for line in lines) or mark == "\t"]
    found = [_layout(lines, mark, skip is None and header is None) for mark in ([sep] if sep else marks)]
    if not (layouts := [layout for layout in found if layout]):
        raise GlmpyError("it has no rows, or a quote that never closes.")
    layout = max(layouts, key=_merit)
    single = layouts[0]
    if not sep and single.width == 1 and (not _merit(layout)[1] or (layout.rows[0].filled == 1 and layout.sep == ",")):
        if not any(mark in single.rows[0].cells[0] for mark in ",;"):
            layout = single  # one column, perhaps with decimal commas
        else:
            layout = max(layouts, key=lambda own: (own.sep != " ", len(own.rows[0].cells)))
    first, *rest = layout.rows
    if header is None and skip is None and layout.numeric:
        if not layout.words(first):
            raise GlmpyError(
                f"line {first.line + 1} holds numbers where the columns' names should be. "
                "Pass header=False if the file has no header, or header=True if those are the names."
            )
        second = rest[0].cells if len(rest) > 1 and first.filled > 1 else []
        marked = any(second[j] not in na_strings for j in layout.numeric if j < len(second))
        if marked and not any(map(looks_numeric, second)):
            raise GlmpyError(
                f"lines {first.line + 1} and {rest[0].line + 1} both look like a header, or the second holds units. "
                f"Delete one, or pass skip={rest[0].line} to use the second."
            )
    return layout


def _without_footer(text: str, layout: _Layout) -> str:
    """Drop closing notes of one cell each. A row of totals would be fitted as data, so it is refused."""
    end = len(text)
    while layout.width > 1 and (start := text.rfind("\n", 0, end - 1) + 1):
        for _, cells in _rows([text[start:end]], layout.sep):
            if re.fullmatch(r"(grand )?(totals?|sum):?", next(filter(None, cells)), re.IGNORECASE):
                raise GlmpyError(f"its last row, '{text[start:end].strip()[:60]}', holds totals. Delete that row.")
            is_note = len(cells) == 1 or 0 in layout.numeric or " " in cells[0]
            if any(cells[1:]) or looks_numeric(cells[0]) or cells[0] == "NA" or cells[0].endswith('"') or not is_note:
                return text[:end]
        end = start
    return text[:end]


def read_text(
    text: str,
    na_strings: Collection[str],
    sep: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """A table from text. Whatever is None is found from the first lines."""
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    layout = _sniff(text, na_strings, sep, skip, header)
    first, *body = layout.rows
    if decimal is None:
        marks = decimal_marks({cell for row in body for cell in row.cells})
        decimal = marks.pop() if len(marks) == 1 else None
        if layout.sep == ";" and not marks and any(re.fullmatch(r"-?\d+,\d+", c) for row in body for c in row.cells):
            decimal = decimal or ","  # the convention that semicolons go with
    names = [f"V{j + 1}" for j in range(layout.width)] if header is False else first.cells
    if body and len(names) < layout.width:  # R leaves the row names unnamed; other programs end rows with a separator
        names = [*names, ""] if not any(row.cells[-1] for row in body) else ["", *names]
    above = (skip or 0) + first.line
    start = sum(map(len, islice(io.StringIO(text[: 2**24]), above)))
    # A row of bare separators is blank. Emptying it keeps the numbering of the lines.
    blank = re.compile(rf"\n[{re.escape(layout.sep)} ]+(?=\n|$)")
    cleaned = blank.sub("\n", _without_footer(text, layout)[start:])
    try:
        table = pd.read_csv(
            io.BytesIO(cleaned.encode()),
            sep=r"\s+" if layout.sep == " " else layout.sep,
            decimal="." if layout.sep == "," else decimal or ".",
            header=None,
            skiprows=int(header is not False),
            names=range(len(names)),
            na_values=list(na_strings),
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        message = re.sub(
            r"line (\d+)", lambda found: f"line {int(found[1]) + above}", str(error).split(": ")[-1].strip()
        )
        raise GlmpyError(f"{message}. Quote any cell that holds the separator {layout.sep!r}.") from None
    if not table.index.equals(pd.RangeIndex(len(table))):
        raise GlmpyError(f"line {above + 2} has more cells than the header. Quote any cell that holds {layout.sep!r}.")
    if table[len(names) - 1].hasnans and names[-1]:
        _check_lengths(cleaned, layout.sep, len(table), len(names), above)
    for j, name in enumerate(names):
        if table[j].dtype.kind == "O":
            table[j] = interpret(table[j].rename(name), na_strings, decimal, dayfirst)
    return _named(table, names)


def _check_lengths(text: str, sep: str, rows: int, width: int, above: int) -> None:
    """Refuse a short row. pandas would pad it at the end, wherever the cell was lost."""
    if sep != " " and text.count(sep, text.find("\n")) == rows * (width - 1):
        return
    for line, cells in _rows(io.StringIO(text).readlines(), sep)[1:]:
        if len(cells) < width:
            raise GlmpyError(
                f"line {above + line + 1} has {len(cells)} cells, not {width}. Write NA for a missing one."
            )


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Name the columns, drop unnamed empty ones, and make an unnamed first one the index."""
    kept = [j for j, name in enumerate(names) if name or table[j].notna().any()]
    index = None
    if len(kept) > 1 and not names[kept[0]] and table[kept[0]].is_unique:
        index = table[kept.pop(0)].rename(None)
    table = table[kept].set_axis([names[j] or f"V{j + 1}" for j in kept], axis=1)
    return table if index is None else table.set_axis(pd.Index(index))

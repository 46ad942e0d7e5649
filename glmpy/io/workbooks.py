"""A workbook's sheet as CSV text, since a sheet has the same titles, gaps and spellings as a text file."""

import csv
import io
import re
from pathlib import Path

from glmpy.errors import GlmpyError, listing, optional

_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


def _cell_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = str(int(cell)) if cell.is_integer() else repr(cell)
    return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text  # a stored number is never in doubt


def sheet_as_text(path: Path, name: str | int | None) -> str:
    """The named sheet or, by position, one of those that are not hidden."""
    calamine = optional("python_calamine", "excel")
    with calamine.CalamineWorkbook.from_path(str(path)) as book:
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        chosen = name if isinstance(name, str) else dict(enumerate(visible)).get(name or 0)
        if chosen not in book.sheet_names:
            raise GlmpyError(f"it has no sheet {name!r}. Its sheets are {listing(visible)}.")
        knows_merges = path.suffix.lower() != ".ods"  # calamine cannot read those of an OpenDocument sheet
        sheet = book.get_sheet_by_name(chosen, load_merged_cells=knows_merges)
        rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
            for row in rows[top + 1 : bottom + 1]:  # a label that spans rows belongs to each of them
                if left < len(row):
                    row[left] = rows[top][left]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    return text.getvalue()

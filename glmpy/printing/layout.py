"""Vectors, matrices and calls, laid out in R's 80 columns."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

WIDTH = 80
_PIECES = re.compile(r""""(?:\\.|[^"\\])*"|`[^`]*`|, | (?:[-+*<>&|]|[<>=!]=) |\w+|.""", re.DOTALL)


def columns_of(text: str) -> int:
    """How many columns ``text`` takes on a terminal."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _right(text: str, width: int) -> str:
    return " " * (width - columns_of(text)) + text


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> list[str]:
    """Names above values, in as many rows as the width needs."""
    width = max(map(columns_of, [*names, *cells]))
    across = max(1, WIDTH // (width + gap))
    return [
        "".join(_right(text, width) + " " * gap for text in row[start : start + across])
        for start in range(0, len(names), across)
        for row in (names, cells)
    ]


def matrix(rows: Sequence[str], headers: Sequence[str], columns: Sequence[Sequence[str]]) -> list[str]:
    """Right-aligned columns beside row names; those that do not fit go on below."""
    margin = max(map(columns_of, rows), default=0)
    labels = [name + " " * (margin - columns_of(name)) for name in ["", *rows]]
    panels: list[list[str]] = []
    used = WIDTH
    for header, column in zip(headers, columns):
        width = 1 + max(map(columns_of, [header, *column]))
        if used + width >= WIDTH:
            panels.append(labels)
            used = margin
        panels[-1] = [line + _right(cell, width) for line, cell in zip(panels[-1], [header, *column])]
        used += width
    return [line for panel in panels for line in panel]


def wrap_code(text: str, cutoff: int = 60) -> str:
    """Break R code after an operator or comma, once a line holds more than ``cutoff`` bytes."""
    lines = [""]
    # For each open bracket: whether its arguments were broken, and whether the current operand was.
    broken = [[False, False]]
    for piece in _PIECES.findall(text):
        lines[-1] += piece
        if piece in "([":
            broken.append([False, False])
        elif piece in ")]" and len(broken) > 1:
            broken.pop()
        elif piece.endswith(" ") and len(piece) > 1:
            full, comma = len(lines[-1].encode()) > cutoff, piece == ", "
            broken[-1] = [broken[-1][0] or (full and comma), full and not comma]
            if full:
                lines.append("    " * sum(map(sum, broken)))
    return "\n".join(lines)


def note_lines(notes: Iterable[str]) -> list[str]:
    """Each note as a paragraph that begins ``Note:``."""
    wrapper = textwrap.TextWrapper(WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line for note in notes for line in [*wrapper.wrap(f"Note: {note}"), ""]]

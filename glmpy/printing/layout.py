"""Vectors, matrices and calls, laid out in R's 80 columns."""

import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

WIDTH = 80
_PIECES = re.compile(r""""(?:\\.|[^"\\])*"|`[^`]*`|, | (?:[-+*<>&|]|[<>=!]=) |\w+|.""", re.DOTALL)


def columns_of(text: str) -> int:
    """How many columns ``text`` takes on a terminal."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _right(text: str, width: int) -> str:
    return " " * (width - columns_of(text)) + text


def padded(text: str, width: int) -> str:
    """Text filled out on the right to some width."""
    return text + " " * (width - columns_of(text))


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> list[str]:
    """Names above values, in as many rows as the width needs."""
    width = max(map(columns_of, [*names, *cells]))
    across = max(1, WIDTH // (width + gap))
    return [
        "".join(_right(text, width) + " " * gap for text in row[start : start + across])
        for start in range(0, len(names), across)
        for row in (names, cells)
    ]


def matrix(
    rows: Sequence[str], headers: Sequence[str], columns: Sequence[Sequence[str]], *, left: bool = False
) -> list[str]:
    """Columns beside row names, right-aligned unless ``left``. Those that do not fit go on below."""
    margin = max(map(columns_of, rows), default=0)
    labels = [padded(name, margin) for name in ["", *rows]]
    panels: list[list[str]] = []
    used = WIDTH
    for header, column in zip(headers, columns):
        width = 1 + max(map(columns_of, [header, *column]))
        if used + width >= WIDTH:
            panels.append(labels)
            used = margin
        panels[-1] = [
            line + (" " + padded(cell, width - 1) if left else _right(cell, width))
            for line, cell in zip(panels[-1], [header, *column])
        ]
        used += width
    return [line for panel in panels for line in panel]


@dataclass
class _Bracket:
    """An open bracket in R code. Each kind of break inside it indents the next line once."""

    has_broken_arguments: bool = False
    has_broken_operand: bool = False


def wrap_code(text: str, cutoff: int = 60) -> str:
    """Break R code after an operator or a comma, once a line holds more than ``cutoff`` bytes."""
    lines = [""]
    brackets = [_Bracket()]
    for piece in _PIECES.findall(text):
        lines[-1] += piece
        if piece in "([":
            brackets.append(_Bracket())
        elif piece in ")]" and len(brackets) > 1:
            brackets.pop()
        elif piece.endswith(" ") and len(piece) > 1:
            is_full = len(lines[-1].encode()) > cutoff
            is_comma = piece == ", "
            brackets[-1].has_broken_arguments |= is_full and is_comma
            brackets[-1].has_broken_operand = is_full and not is_comma
            if is_full:
                lines.append("    " * sum(own.has_broken_arguments + own.has_broken_operand for own in brackets))
    return "\n".join(lines)


def for_console(lines: Iterable[str]) -> str:
    """Lines as text that the console can show. As in R, one without curved quotes gets straight ones."""
    text = "\n".join(lines)
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if text.isascii() or encoding.lower().startswith("utf"):
        return text
    if not "‘’".encode(encoding, "ignore"):
        text = text.translate(str.maketrans("‘’", "''"))
    return text.encode(encoding, "backslashreplace").decode(encoding)


def note_lines(notes: Iterable[str]) -> list[str]:
    """Each note as a paragraph that begins ``Note:``."""
    wrapper = textwrap.TextWrapper(WIDTH, break_long_words=False, break_on_hyphens=False)
    return [line for note in notes for line in [*wrapper.wrap(f"Note: {note}"), ""]]


def with_notes(lines: Sequence[str], notes: Iterable[str]) -> list[str]:
    """R's text, and then glmpy's notes after a blank line."""
    paragraphs = note_lines(notes)
    return [*lines, "", *paragraphs] if paragraphs and lines[-1] else [*lines, *paragraphs]

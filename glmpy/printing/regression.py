"""A table of models as a journal sets it: in text, Markdown, LaTeX or HTML."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from glmpy.printing.markup import escape, render_escaped
from glmpy.printing.numbers import format_number

MOST_DECIMALS = 15


class Cell(NamedTuple):
    """Users' text, or a number with any stars."""

    text: str
    stars: int = 0
    is_number: bool = False


def figure(value: float, digits: int) -> str:
    """Fixed decimals; more of them where a number that is not zero would show as zero."""
    if not math.isfinite(value):
        return format_number(value)
    is_tiny = 0 < abs(value) < 10.0**-digits
    decimals = min(1 - math.floor(math.log10(abs(value))), MOST_DECIMALS) if is_tiny else digits
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def _superscript(stars: int, format: str) -> str:
    marks = "*" * stars
    if format == "text" or not stars:
        return marks
    return f"$^{{{marks}}}$" if format == "latex" else f"<sup>{escape(marks, format)}</sup>"


def _spelt(cell: Cell, format: str, most_stars: int) -> str:
    text = escape(cell.text, format)
    stars = _superscript(cell.stars, format)
    if format == "text":  # so that the digits line up
        return text + stars + " " * (most_stars - cell.stars - cell.text.endswith((")", "]")) * cell.is_number)
    if format == "latex" and cell.is_number:  # a true minus sign, and stars that take no room
        return text.replace("-", "$-$") + (f"\\rlap{{{stars}}}" if stars else "")
    return text + stars


def _notes(thresholds: Sequence[float], remarks: Sequence[str], format: str) -> list[str]:
    less = "$<$" if format == "latex" else escape("<", format)
    stars = [f"{_superscript(i + 1, format)} p {less} {figure(p, 0).rstrip('0')}" for i, p in enumerate(thresholds)]
    return [*([", ".join(stars)] if stars else []), *(escape(remark, format) for remark in remarks)]


def render(
    titles: Sequence[str],
    sections: Sequence[Sequence[Sequence[Cell]]],
    thresholds: Sequence[float],
    remarks: Sequence[str],
    format: str,
) -> str:
    """Sections of rows, with a rule between them where the format has one, and notes below."""
    rows = [[Cell(""), *map(Cell, titles)], *(row for section in sections for row in section)]
    room = max(len(thresholds), 1)
    head, *body = ([escape(row[0].text, format), *(_spelt(cell, format, room) for cell in row[1:])] for row in rows)
    lines = render_escaped(head, body, format).split("\n")
    notes = _notes(thresholds, remarks, format)
    last_section = len(sections[-1])
    columns = len(head)
    if format == "latex":
        lines.insert(-2 - last_section, "\\hline")
        lines[0] = r"\begin{tabular}{l" + r"c@{\hspace{2em}}" * (columns - 1) + "}"  # room for the stars
        lines[-1:-1] = [f"\\multicolumn{{{columns}}}{{l}}{{\\footnotesize {note}}} \\\\" for note in notes]
    elif format == "html":
        cell = f'<tr><td colspan="{columns}" style="text-align: left; font-size: smaller;">'
        lines[-1:-1] = ["<tfoot>", *(f"{cell}{note}</td></tr>" for note in notes), "</tfoot>"]
    elif format == "markdown":
        lines += [line for note in notes for line in ("", note)]
    else:
        lines.insert(-last_section, lines[1])
        lines += [lines[1], *notes]
    return "\n".join(lines)

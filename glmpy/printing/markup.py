"""Tables as text, Markdown, LaTeX or HTML, in which users' text stays text."""

import html
import re
from collections.abc import Sequence
from typing import Literal, TypeAlias

from glmpy.printing.layout import for_console

_FORMATS = {"text": "simple", "markdown": "pipe", "latex": "latex_raw", "html": "unsafehtml"}
_HARD_BLANK = "\ue000"  # a character for private use, which no text holds
Format: TypeAlias = Literal["text", "markdown", "latex", "html"]
# tabulate's own rules leave out the bar and the quote, and a row's leading [ or * would join the \\ above.
_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {c: "{" + c + "}" for c in "[]*"}
_LATEX |= {
    c: f"\\text{name}{{}}"
    for c, name in zip("\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"))
}


def preformatted(text: str) -> str:
    """Console text for a notebook. The classes keep MathJax from reading ``$`` as mathematics."""
    style = "font-family:monospace;line-height:1.25;white-space:pre;overflow-x:auto"
    return f'<pre class="tex2jax_ignore mathjax_ignore" style="{style}">{html.escape(text.strip(chr(10)))}</pre>'


class Printed:
    """A result whose ``repr`` is console text, which a notebook shows as it is."""

    def _repr_html_(self) -> str:
        return preformatted(repr(self))


def escape(text: str, format: str) -> str:
    """Text that a format shows as it is."""
    text = " ".join(text.splitlines())
    if format == "latex":
        return "".join(_LATEX.get(c, c) for c in text)
    if format == "markdown":
        return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", html.escape(text, quote=False))
    return html.escape(text) if format == "html" else text


def render_escaped(headers: Sequence[str], rows: Sequence[Sequence[str]], format: str) -> str:
    """A table whose first column holds names and whose others hold formatted numbers, all of them escaped."""
    from tabulate import tabulate  # here, to keep it out of the import time

    if format == "text":  # tabulate would strip the blanks that line a column's digits up
        headers, *rows = ([cell.replace(" ", _HARD_BLANK) for cell in row] for row in [headers, *rows])
    align = ["left"] + ["right" if format == "text" else "center"] * (len(headers) - 1)
    table = str(tabulate(rows, headers, _FORMATS[format], disable_numparse=True, colalign=align))
    return "\n".join(line.replace(_HARD_BLANK, " ").rstrip() for line in table.split("\n"))


def render(headers: Sequence[str], rows: Sequence[Sequence[str]], format: str) -> str:
    """The same from plain text."""
    head, *body = ([escape(cell, format) for cell in row] for row in [headers, *rows])
    return render_escaped(head, body, format)


def without_mathematics(markup: str) -> str:
    """HTML in which a notebook does not read ``$`` as the start of a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


class Text(Printed):
    """Lines that are only to be shown."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines

    def __repr__(self) -> str:
        return for_console(self.lines)

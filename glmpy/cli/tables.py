"""What the commands share: how they are told of a table, and how they write one."""

import argparse
import os
from typing import NoReturn

import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.io.datasets import catalog, dataset
from glmpy.io.files import read_data

FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet computes a cell that starts with one of these


class Parser(argparse.ArgumentParser):
    """Its complaints are one line, as all others are."""

    def error(self, message: str) -> NoReturn:
        raise GlmpyError(f"{message}. See {self.prog} --help.")


def add_table_arguments(parser: Parser) -> None:
    """The table, and the options of `read_data`."""
    parser.add_argument(
        "data", help="a text, Excel, Parquet, R, Stata, SPSS or SAS file, or a bundled table such as mtcars"
    )
    add = parser.add_argument_group("for a file whose layout is ambiguous").add_argument
    add("--na-strings", action="append", default=[], metavar="TEXT", help="a missing value; may be repeated")
    add("--sep", help="the separator")
    add("--decimal", help="the decimal mark")
    add("--skip", type=int, help="lines above the header")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds names")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether a date starts with the day")
    add("--name", help="the sheet, or the data frame in an .rda file")
    add("--encoding", help="such as latin-1, where the guess is wrong")


def read_table(args: argparse.Namespace, *, as_text: bool = False) -> pd.DataFrame:
    """The file or the bundled table that the arguments name."""
    if not os.path.isfile(args.data) and (args.data in catalog() or args.data.isidentifier()):
        return dataset(args.data)
    layout = ("na_strings", "sep", "decimal", "skip", "header", "dayfirst", "name", "encoding")
    return read_data(args.data, as_text=as_text, **{key: getattr(args, key) for key in layout})


def check_is_another_file(output: str, *inputs: str) -> None:
    """Refuse to write over a file that the command reads."""
    if os.path.exists(output) and any(os.path.exists(own) and os.path.samefile(output, own) for own in inputs):
        raise GlmpyError(f"{output} is a file that this command reads. Write to another.")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


def as_csv(table: pd.DataFrame) -> str:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    columns = [own if own.dtype.kind in "fiubmM" else own.astype(object).map(_as_text) for _, own in table.items()]
    safe = pd.concat(columns, axis=1).set_axis(list(map(_as_text, table.columns)), axis=1)
    # A cell is quoted if it has a character of the line's ending, and a bare return would start a row.
    return str(safe.to_csv(index=False, lineterminator="\r\n")).replace("\r\n", "\n")

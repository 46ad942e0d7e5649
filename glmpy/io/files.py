"""Reading a table from a file."""

import gzip
import io
import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

import pandas as pd

from glmpy.arguments import CountFromZero, Positive, as_list
from glmpy.errors import GlmpyError, listing, optional, suggest
from glmpy.formula.columns import series_from_arrow
from glmpy.formula.labels import label
from glmpy.io.cells import Spelling
from glmpy.io.delimited import read_text
from glmpy.io.downloads import TIMEOUT, download, file_name, is_url, without_secrets
from glmpy.io.labelled import READERS, read_labelled
from glmpy.io.r_files import as_table, r_tables
from glmpy.io.workbooks import sheet_as_text
from glmpy.public import public

R_ENDINGS = (".rds", ".rda", ".rdata")
PARQUET_ENDINGS = (".parquet", ".pq")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PIECE_BYTES = 2**20


def _encoding(open_file: Callable[..., IO[Any]]) -> str:
    """The encoding of the first piece that is not ASCII. Any other piece that it does not fit is refused later."""
    from bs4 import UnicodeDammit  # here, to keep it out of the import time

    with open_file("rb") as file:
        pieces = iter(lambda: file.read(PIECE_BYTES) + file.readline(), b"")
        piece = next((piece for piece in pieces if not piece.isascii()), b"ASCII")
    return UnicodeDammit(piece, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def _read_r(path: Path, name: str | int | None, na_strings: Collection[str]) -> pd.DataFrame:
    tables = r_tables(path.read_bytes())
    frames = [key for key, table in tables.items() if "data.frame" in table.attribute("class")] or list(tables)
    if not tables:
        raise GlmpyError("it holds no data frame.")
    if name not in tables and "" not in tables and (name is not None or len(frames) > 1):
        raise GlmpyError(f"it holds the data frames {listing(frames)}. Pick one with name=.")
    return as_table(tables.get(str(name), tables[frames[0]]), na_strings)


def _read_parquet(path: Path) -> pd.DataFrame:
    arrow = optional("pyarrow.parquet", "parquet").read_table(path)
    if arrow.schema.pandas_metadata:
        return arrow.to_pandas()
    columns = {field.name: series_from_arrow(arrow[field.name], field.metadata) for field in arrow.schema}
    return pd.DataFrame(columns, copy=False)


def _check_exists(path: Path) -> None:
    if not path.exists():
        near = suggest(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""
        raise GlmpyError(f"there is no such file.{near}")


def cause_of(error: Exception) -> str:
    """Why a file cannot be read, as the end of a sentence."""
    if isinstance(error, MemoryError):
        return "it does not fit in memory. Read it with Dask."
    if isinstance(error, UnicodeError):
        return f"it is not text in one encoding ({error}). Save it as UTF-8, or pass encoding=."
    return str(error).strip() or f"it is damaged, or not what its ending says ({type(error).__name__})."


def _check_not_a_page(file: Path) -> None:
    with file.open("rb") as stream:
        if stream.read(1024).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise GlmpyError("it is a web page. Give the address of the file itself, which on GitHub is the raw one.")


@contextmanager
def _local_file(path: str | os.PathLike[str], timeout: float) -> Iterator[Path]:
    """The file, downloaded if need be. Any error in reading it names it and the cause."""
    with ExitStack() as cleanup:
        if is_url(path):
            folder = cleanup.enter_context(tempfile.TemporaryDirectory())
            shown = without_secrets(str(path))
            file = download(str(path), Path(folder, file_name(str(path))), timeout)
        else:
            file = Path(path).expanduser()
            shown = str(file)
        try:
            _check_exists(file)
            _check_not_a_page(file)
            yield file
        except Warning:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            cause = None if isinstance(error, GlmpyError) else error
            raise GlmpyError(f"Cannot read {shown}: {cause_of(error)}") from cause


@public(aliases={"file": "path", "dec": "decimal", "sheet": "name", "fileEncoding": "encoding"})
def read_data(
    path: str | os.PathLike[str],
    *,
    na_strings: str | float | Sequence[str | float] = (),
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip: CountFromZero | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    name: str | int | None = None,
    encoding: str | None = None,
    timeout: Positive = TIMEOUT,
    as_text: bool = False,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, or a file of R, Stata, SPSS or SAS.

    The layout of a text file or a sheet is found for you. What is ambiguous gets a message that names the
    argument which settles it.

    Parameters
    ----------
    path : str or Path
        A file, or an http or https address. Its ending tells the format; text may be gzipped.
    na_strings : str or list of str
        More spellings of a missing value, beside ``NA`` and an empty cell.
    sep : str, optional
        The separator; ``" "`` stands for any run of blanks.
    decimal : {".", ","}, optional
    skip : int, optional
        The number of lines above the header.
    header : bool, optional
        False names the columns ``V1``, ``V2`` and so on.
    dayfirst : bool, optional
        Whether ``01/02/2024`` is the first of February.
    name : str or int, optional
        The sheet of a workbook (by default the first that is not hidden), or the data frame of an ``.rda`` file.
    encoding : str, optional
        For text that is not in UTF-8, UTF-16 or Windows-1252, such as ``"shift_jis"``.
    timeout : float
        How many seconds a server may stay silent.
    as_text : bool
        Keep every cell of a text file or a sheet as it was typed, such as the ID ``007``.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "doses.csv")
    ...     _ = path.write_text("Trial of May\\n\\ndose;effect\\n0,5;12\\n1,5;NA\\n")
    ...     read_data(path)
       dose  effect
    0   0.5    12.0
    1   1.5     NaN
    """
    if sep is not None and len(sep) != 1:
        raise GlmpyError(f'sep must be one character, or " " for any run of blanks, not {sep!r}.')
    spelling = Spelling({"", "NA", *map(label, as_list(na_strings))}, decimal, dayfirst, as_text)
    with _local_file(path, timeout) as file:
        ending = file.suffix.lower()
        if ending in R_ENDINGS:
            return _read_r(file, name, spelling.na_strings)
        if ending in PARQUET_ENDINGS:
            return _read_parquet(file)
        if ending in READERS:
            return read_labelled(file, spelling.na_strings)
        if ending in WORKBOOK_ENDINGS:
            return read_text(partial(io.StringIO, sheet_as_text(file, name)), spelling, ",", skip, header)
        open_file: Callable[..., Any] = partial(gzip.open if ending == ".gz" else open, file)
        open_text = partial(open_file, "rt", encoding=encoding or _encoding(open_file))
        return read_text(open_text, spelling, sep, skip, header)

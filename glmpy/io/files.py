"""Reading a table from a file."""

import gzip
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from glmpy.arguments import count
from glmpy.errors import GlmpyError, listing, optional, suggest
from glmpy.io.delimited import read_text


def _decode(raw: bytes) -> str:
    from charset_normalizer import from_bytes  # here, to keep it out of the import time

    match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise GlmpyError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")
    return text


def _from_r(path: Path, name: Any) -> pd.DataFrame:
    rdata = optional("rdata", "rdata")

    def time(unit: str) -> Any:
        return lambda values, _: pd.to_datetime(pd.Series(values, dtype=float), unit=unit).array

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": time("D"), "POSIXct": time("s")}
    with warnings.catch_warnings(action="ignore"):  # about classes, such as a tibble's, that add nothing
        found = rdata.conversion.convert(rdata.parser.parse_file(path), classes, default_encoding="utf-8")
    objects = found if isinstance(found, dict) else {name: found}
    tables = {key: table for key, table in objects.items() if isinstance(table, pd.DataFrame)}
    if name not in tables and (name is not None or len(tables) != 1):
        raise GlmpyError(
            f"it holds the data frames {listing(tables)}. Pick one with name=." if tables else "it holds no data frame."
        )
    table = tables.get(name, next(iter(tables.values()))).rename(columns=str)
    return table.reset_index(drop=True) if table.index.tolist() == list(range(1, len(table) + 1)) else table


def read_data(
    path: str | os.PathLike[str],
    *,
    na_strings: str | Iterable[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    dayfirst: bool | None = None,
    name: str | int | None = None,
) -> pd.DataFrame:
    """Read delimited text, Excel, Parquet, or R's ``.rds`` and ``.rda``.

    The layout of a text file or sheet is found from its first 200 lines. What is ambiguous is refused,
    and one of the arguments then settles it.

    Parameters
    ----------
    path : str or Path
        A local file. Its ending tells the format; text may be gzipped.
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
        The sheet of a workbook (by default the first), or the data frame of an ``.rda`` file.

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
    if not isinstance(path, str | os.PathLike):
        raise GlmpyError(f"read_data needs the path of a file, not a {type(path).__name__}.")
    if decimal not in (None, ".", ",") or (sep is not None and len(sep) != 1):
        raise GlmpyError('decimal must be "." or ",", and sep must be one character.')
    file = Path(path).expanduser()
    kind, skip = file.suffix.lower(), None if skip is None else count(skip, "skip", least=0)
    missing = {"", "NA", *([na_strings] if isinstance(na_strings, str) else map(str, na_strings))}
    try:
        if not file.exists():
            near = suggest(file.name, os.listdir(file.parent)) if file.parent.is_dir() else ""
            raise GlmpyError(f"there is no such file.{near}")
        if kind in (".rds", ".rda", ".rdata"):
            return _from_r(file, name)
        if kind in (".parquet", ".pq"):
            optional("pyarrow", "parquet")
            return pd.read_parquet(file)
        if kind in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            optional("python_calamine", "excel")
            cells = pd.read_excel(file, name or 0, header=None, engine="calamine", dtype=object, keep_default_na=False)
            text, sep = cells.to_csv(header=False, index=False), ","  # a sheet has the same titles and gaps
        else:
            text = _decode(gzip.decompress(file.read_bytes()) if kind == ".gz" else file.read_bytes())
        return read_text(text, missing, sep, decimal, skip, header, dayfirst)
    except Warning:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise GlmpyError(f"Cannot read {file}: {error}") from (None if isinstance(error, GlmpyError) else error)

"""The bundled tables, and those of R's packages."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from glmpy.errors import GlmpyError, listing, suggest
from glmpy.io.files import cause_of
from glmpy.io.packages import Package
from glmpy.io.row_labels import row_labels
from glmpy.public import public

# A wheel carries the repository's data/ inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


def catalog() -> dict[str, dict[str, Any]]:
    """Each bundled table's title, source and factor levels."""
    found: dict[str, dict[str, Any]] = json.loads((FOLDER / "index.json").read_text("utf-8"))
    return found


def _bundled(name: str | None) -> pd.DataFrame:
    tables = catalog()
    if name is None:
        return pd.DataFrame.from_dict(tables, orient="index")[["title", "source"]]
    if name not in tables:
        raise GlmpyError(
            f"There is no data set {name!r}.{suggest(name, tables)} There are: {listing(tables, 30)}. "
            "For that of an R package, give package=."
        )
    entry = tables[name]
    factors = {
        column: pd.CategoricalDtype(levels, ordered=column in entry.get("ordered", ()))
        for column, levels in entry.get("levels", {}).items()
    }
    table = pd.read_csv(FOLDER / f"{name}.csv", dtype=factors)
    if table.columns[0].startswith("Unnamed"):
        table.index = row_labels(pd.Index(table.pop(table.columns[0]).rename(None)))
    return table


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except Warning:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise GlmpyError(f"Cannot read {what}: {cause_of(error)}") from None


def _listed(package: Package) -> pd.DataFrame:
    shapes = {}
    for name, load in package.loaders():
        with suppress(ValueError, NotImplementedError):  # it is no table
            shapes[name] = load().shape
    return pd.DataFrame(list(shapes.values()), list(shapes), ["rows", "columns"]).sort_index()


def _from_package(name: str, package: Package) -> pd.DataFrame:
    others = []
    for own, load in package.loaders(first=name):
        if own == name:
            return load()
        others.append(own)
    raise GlmpyError(f"it has no such table.{suggest(name, others)} It has {listing(sorted(others), 30) or 'none'}.")


@public()
def dataset(
    name: str | None = None, package: str | os.PathLike[str] | None = None, repos: str | None = None
) -> pd.DataFrame:
    """A classic table that is bundled, or one from an R package, with R's order of levels.

    R's row names 1 to n become the default index, which counts from 0. Other row names are kept, as text.

    Parameters
    ----------
    name : str, optional
        Without it, the list of tables.
    package : str or Path, optional
        A package on CRAN, which is downloaded once and cached; a package's tarball; or an installed package's
        folder. Only its data files are read. This needs the ``rdata`` extra.
    repos : str, optional
        The address of a mirror, or of another repository.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> dataset("warpbreaks")["tension"].cat.categories.tolist()
    ['L', 'M', 'H']
    >>> dataset().loc["cars", "title"]
    'Speed and stopping distance of cars'
    """
    if package is None or package == "datasets":  # which is part of R, and not on CRAN
        if repos is not None and package is None:
            raise GlmpyError("repos needs a package to look for. Give package= too.")
        return _bundled(name)
    with _reading(f"the package {package}" if name is None else f"'{name}' from the package {package}"):
        found = Package(package, repos)
        return _listed(found) if name is None else _from_package(name, found)

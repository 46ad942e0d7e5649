"""The bundled tables."""

import json
from pathlib import Path

import pandas as pd

from glmpy.errors import GlmpyError, listing, suggest
from glmpy.public import public

# A wheel carries the repository's data/ inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


def catalog() -> dict[str, dict]:
    """Each table's title, source and factor levels."""
    found: dict[str, dict] = json.loads((FOLDER / "index.json").read_text("utf-8"))
    return found


@public()
def dataset(name: str | None = None) -> pd.DataFrame:
    """A small classic table, with R's level order, and R's row names if it has any.

    Parameters
    ----------
    name : str, optional
        Without it, the list of tables with each one's title and source.

    Examples
    --------
    >>> dataset("warpbreaks")["tension"].cat.categories.tolist()
    ['L', 'M', 'H']
    >>> dataset().loc["cars", "title"]
    'Speed and stopping distance of cars'
    """
    tables = catalog()
    if name is None:
        return pd.DataFrame.from_dict(tables, orient="index")[["title", "source"]]
    if name not in tables:
        raise GlmpyError(
            f"There is no data set {name!r}.{suggest(str(name), tables)} There are: {listing(tables, 30)}."
        )
    entry = tables[name]
    factors = {
        column: pd.CategoricalDtype(levels, ordered=column in entry.get("ordered", ()))
        for column, levels in entry.get("levels", {}).items()
    }
    table = pd.read_csv(FOLDER / f"{name}.csv", dtype=factors)
    has_row_names = table.columns[0].startswith("Unnamed")
    return table.set_index(table.columns[0]).rename_axis(None) if has_row_names else table

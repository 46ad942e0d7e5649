"""Training and test sets."""

from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Positive, unchecked
from glmpy.arrays import Mask, Positions
from glmpy.classical.random import Seed
from glmpy.classical.stream import STREAM, Stream
from glmpy.errors import GlmpyError, listing
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import group_codes
from glmpy.formula.tables import Table, by_label
from glmpy.public import public

T = TypeVar("T")


def _strata(table: Table, stratify: str | ColumnLike | None) -> Positions:
    if stratify is None:
        return np.zeros(table.size, dtype=int)
    if isinstance(stratify, str):
        name = table.find(stratify)
        if name is None:
            raise GlmpyError(f"stratify names '{stratify}', but the columns are {listing(table.names)}.")
        codes = group_codes(table.column(name))
    else:
        codes = group_codes(as_value(by_label("stratify", stratify, table.index)))
    if len(codes) != table.size:
        raise GlmpyError(f"stratify has {len(codes)} values for {table.size} rows. Give one for each.")
    return pd.factorize(codes)[0]


def _part(table: Table, keep: Mask) -> Any:
    if isinstance(table.data, pd.DataFrame):
        return table.data[keep]
    if not isinstance(table.data, dict):
        return table.data.filter(keep)
    columns = {name: own if hasattr(own, "shape") else np.array(own, dtype=object) for name, own in table.data.items()}
    return {name: column[keep] if column.ndim else column.item() for name, column in columns.items()}


@public()
def train_test_split(
    data: Annotated[T, unchecked],
    test_size: Positive = 0.25,
    seed: Seed | None = None,
    stratify: str | ColumnLike | None = None,
) -> tuple[T, T]:
    """Split a table's rows at random. Both parts keep the table's order.

    Parameters
    ----------
    data : pandas, polars or Arrow table, or dict of columns
    test_size : float or int
        The test set's share of the rows, or its number of rows.
    seed : int, optional
        The training rows are those of R's ``set.seed(seed); sample(n, k)``. Without it, the split
        draws from the stream that `set_seed` seeds.
    stratify : str or array, optional
        A column whose classes keep their shares in both parts.

    Returns
    -------
    train, test : tables

    Examples
    --------
    >>> train, test = train_test_split(dataset("iris"), 0.2, seed=1, stratify="Species")
    >>> len(train), test["Species"].value_counts().tolist()
    (120, [10, 10, 10])
    """
    table = Table(data)
    if table.lazy is not None:
        raise GlmpyError("For a Dask table, use its own data.random_split([0.75, 0.25]).")
    rows = table.size
    training_rows = rows - round(test_size * rows if test_size < 1 else test_size)
    if not 0 < training_rows < rows:
        raise GlmpyError(f"test_size={test_size:g} leaves a part of the {rows} rows empty. Give a share such as 0.25.")

    # Each stratum gets its share of the training rows, and the largest remainders get one more.
    strata = _strata(table, stratify)
    sizes = np.bincount(strata)
    quotas, remainders = np.divmod(sizes * training_rows, rows)
    quotas[np.argsort(-remainders, kind="stable")[: training_rows - quotas.sum()]] += 1

    stream = STREAM if seed is None else Stream(seed)
    is_training = np.zeros(rows, dtype=bool)
    for members, quota in zip(np.split(np.argsort(strata, kind="stable"), np.cumsum(sizes)[:-1]), quotas):
        is_training[members[stream.without_replacement(len(members), int(quota))]] = True
    return _part(table, is_training), _part(table, ~is_training)

"""The ordinary bootstrap, with R's resamples."""

from collections.abc import Callable, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Count, TableLike, as_floats, check_call
from glmpy.arrays import Floats, Mask, Positions
from glmpy.classical.stream import STREAM
from glmpy.errors import ConvergenceWarning, GlmpyError, describe, warn
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.needs import Need
from glmpy.formula.tables import Table, is_dask, is_table
from glmpy.printing.layout import matrix
from glmpy.printing.markup import Printed
from glmpy.printing.numbers import format_numbers
from glmpy.progress import progress
from glmpy.public import public
from glmpy.selection.resampling import refits

MAX_POSITIONS = 10**9
LEAST_PART = 1e-7  # of a direction that a resample leaves free: a coefficient with more in it has no estimate
OTHER_BOOTSTRAPS = (
    "sim",
    "stype",
    "strata",
    "L",
    "m",
    "weights",
    "ran_gen",
    "mle",
    "simple",
    "parallel",
    "ncpus",
    "cl",
)

RowsOf: TypeAlias = Callable[[int], Positions]  # the rows of the resample with some number
Replicate: TypeAlias = Callable[[int, RowsOf], Floats]  # the statistics of so many resamples


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Printed):
    """What `boot` returns."""

    t0: pd.Series
    t: pd.DataFrame
    positions: Positions  # one row for each resample
    replicate: Replicate | None  # for the jackknife

    _described_as = "a result of boot"

    @property
    def R(self) -> int:
        """The number of resamples."""
        return len(self.t)

    @property
    def bias(self) -> pd.Series:
        """The resamples' mean, less the original."""
        return self.t.mean() - self.t0

    @property
    def se(self) -> pd.Series:
        """The resamples' standard deviation."""
        return self.t.std()

    def __repr__(self) -> str:
        cells = [format_numbers(column) for column in (self.t0, self.bias, self.se)]
        table = matrix([f"t{j + 1}*" for j in range(len(self.t0))], ["original", " bias  ", " std. error"], cells)
        call = f"boot(data = data, statistic = statistic, R = {self.R})"
        heading = ["", "ORDINARY NONPARAMETRIC BOOTSTRAP", "", "", "Call:", call, "", "", "Bootstrap Statistics :"]
        return "\n".join([*heading, *table])

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"replicate": None}


def _undetermined(whole: Estimates, resampled: Estimates) -> Mask:
    """The parameters that a resample cannot estimate, as when a level or its reference level was not drawn."""
    if resampled.null is None or resampled.aliased.sum() == whole.aliased.sum():
        return whole.aliased
    new_directions = resampled.null[:, ~resampled.null[whole.aliased].any(axis=0)]
    errors = np.sqrt(whole.inverse.variances)
    parts = np.abs(new_directions) / np.where(whole.aliased, np.inf, errors)[:, None]
    return whole.aliased | resampled.aliased | (parts > LEAST_PART * parts.max(axis=0)).any(axis=1)


def _coefficients(fit: Fit, total: int, rows_of: RowsOf) -> Floats:
    size = fit.local("boot").frame.count
    whole = fit.estimates

    def counts_of(which: Positions) -> Floats:
        return np.array([np.bincount(rows_of(i), minlength=size) for i in which], dtype=float)

    results = []
    without_optimum = 0
    for refit in refits(fit, total, counts_of, "Bootstrap"):
        lost = whole.aliased if refit.estimates is None else _undetermined(whole, refit.estimates)
        results.append(np.where(lost, np.nan, refit.values))
        without_optimum += not refit.converged
    if without_optimum:
        message = f"{without_optimum} of {total} resamples have no finite optimum, so their coefficients are extreme."
        warn(message, ConvergenceWarning)
    return np.array(results)


def _as_statistics(value: Any) -> pd.Series:
    """What a statistic gave, as a row of numbers."""
    try:
        numbers = as_floats(np.asarray(value), "statistic").ravel()
    except (GlmpyError, ValueError):
        raise GlmpyError(f"statistic must give numbers, not {describe(value)}.") from None
    return pd.Series(numbers, value.index if isinstance(value, pd.Series) else None)


def _statistics(statistic: Callable[[Positions], Any], t0: pd.Series, total: int, rows_of: RowsOf) -> Floats:
    results = np.empty((total, len(t0)))
    with progress("Bootstrap", total) as advance:
        for i in range(total):
            value = statistic(rows_of(i).astype(np.int64))
            if isinstance(value, pd.Series) and not value.index.equals(t0.index) and value.index.isin(t0.index).all():
                value = value.reindex(t0.index)  # a resample may lack a level, and so a coefficient
            if np.size(value) != len(t0):
                raise GlmpyError(f"statistic gave {np.size(value)} values for a resample, but {len(t0)} for the data.")
            results[i] = np.ravel(value)
            advance(1)
    return results


def _row_count(data: object) -> int:
    if is_dask(data):
        raise GlmpyError("boot is not supported for a Dask table, since it would collect the rows.")
    if is_table(data):
        return Table(data).size
    if not isinstance(data, Sized) or not pd.api.types.is_list_like(data):
        raise GlmpyError(f"boot's data must be a table, an array or a fit, not {describe(data)}.")
    return len(data)


def _resamples(size: int, R: int) -> Positions:
    if not 0 < size * R <= MAX_POSITIONS:
        raise GlmpyError(f"boot draws {size:,} rows times {R:,} resamples at once; it takes 1 to {MAX_POSITIONS:,}.")
    return STREAM.with_replacement(size, size * R).reshape(size, R).T


@public(refused=OTHER_BOOTSTRAPS)
def boot(
    data: TableLike | ColumnLike | AnyFitted,
    statistic: Callable[..., object] | None = None,
    R: Count = 999,
    **arguments: object,
) -> Bootstrap:
    """Resample rows with replacement. Under the same `set_seed`, the resamples are those of R's ``boot``.

    Parameters
    ----------
    data : table, array or Model
        For a fit, the statistic is its coefficients, and its design is resampled as it is, so learnt
        knots and breaks stay fixed. A coefficient that a resample cannot estimate is NaN.
    statistic : callable
        ``statistic(data, positions)`` gives one or more numbers. The positions are 0-based.
    R : int
        The number of resamples.
    **arguments
        Passed on to ``statistic``.

    Returns
    -------
    Bootstrap
        With ``t0``, the statistic of the data; ``t``, a row for each resample; ``bias`` and ``se``.

    Examples
    --------
    >>> set_seed(1)
    >>> boot(lm("mpg ~ wt", dataset("mtcars")), R=200).se.round(2).to_dict()
    {'(Intercept)': 2.15, 'wt': 0.66}
    """
    replicate: Replicate
    if isinstance(data, Fitted) and statistic is None and not arguments:
        fit = unwrap(data, "boot", Need.ROWS_IN_MEMORY, Need.INDEPENDENT_ROWS, Need.OPTIMUM)
        positions = _resamples(fit.local("boot").frame.count, R)
        t0 = pd.Series(fit.estimates.reported, fit.estimates.names)
        replicate = partial(_coefficients, fit)
    elif statistic is not None and not isinstance(data, Fitted):
        positions = _resamples(_row_count(data), R)
        of_rows = partial(statistic, data, **arguments)
        check_call(statistic, "statistic(data, positions)", 2, arguments)
        t0 = _as_statistics(of_rows(np.arange(positions.shape[1])))
        replicate = partial(_statistics, of_rows, t0)
    else:
        raise GlmpyError("Call boot(data, statistic, R), or boot(fit, R=...).")
    return Bootstrap(t0, pd.DataFrame(replicate(R, positions.__getitem__), columns=t0.index), positions, replicate)

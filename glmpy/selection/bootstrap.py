"""The ordinary bootstrap with R's resamples, and its confidence intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose, count, number
from glmpy.arrays import Array, Index
from glmpy.distributions import pnorm, qnorm
from glmpy.errors import ConvergenceWarning, GlmpyError, listing, warn
from glmpy.fit import Fit
from glmpy.formula.tables import library
from glmpy.inference.guards import check_finished
from glmpy.printing.layout import matrix
from glmpy.printing.markup import preformatted
from glmpy.printing.numbers import format_numbers
from glmpy.progress import progress
from glmpy.selection.resampling import refits
from glmpy.selection.stream import STREAM

MAX_POSITIONS = 10**9
Replicate = Callable[[int, Callable[[int], Index]], Array]


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap:
    """What `boot` returns."""

    t0: pd.Series
    t: pd.DataFrame
    positions: Index  # one row for each resample
    replicate: Replicate | None  # computes the statistic on other rows, for the jackknife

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
        return "\n".join(
            ["", "ORDINARY NONPARAMETRIC BOOTSTRAP", "", "", "Call:", call, "", "", "Bootstrap Statistics :", *table]
        )

    def _repr_html_(self) -> str:
        return preformatted(repr(self))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"replicate": None}


def _coefficients(fit: Fit, total: int, rows_of: Callable[[int], Index]) -> Array:
    size, out, troubled = fit.local("boot").frame.count, [], 0

    def counts_of(which: Index) -> Array:
        return np.array([np.bincount(rows_of(i), minlength=size) for i in which], dtype=float)

    for coef, solution in refits(fit, total, counts_of, "Bootstrap"):
        lost = fit.aliased
        if solution is not None:
            troubled += not solution.converged
            if (own := solution.triangle).null is not None and len(own.kept) < fit.rank:
                # A coefficient whose level, or reference level, was not drawn has no estimate.
                new = own.null[:, ~fit.aliased[np.setdiff1d(np.arange(len(coef)), own.kept)]]
                sizes = np.linalg.norm(fit.solution.triangle.root(), axis=0)[:, None] * np.abs(new)
                lost = lost | (sizes > 1e-7 * sizes.max(axis=0)).any(axis=1)
        out.append(np.where(lost, np.nan, coef))
    if troubled:
        warn(
            f"{troubled} of {total} resamples have no finite optimum, so their coefficients are extreme.",
            ConvergenceWarning,
        )
    return np.array(out)


def _statistics(data: Any, statistic: Any, like: Any, total: int, rows_of: Callable[[int], Index]) -> Array:
    out = np.empty((total, np.size(like)))
    with progress("Bootstrap", total) as advance:
        for i in range(total):
            value = statistic(data, rows_of(i).astype(np.int64))
            if isinstance(value, pd.Series) and isinstance(like, pd.Series) and not value.index.equals(like.index):
                value = value.reindex(like.index) if value.index.isin(like.index).all() else value
            if np.size(value) != out.shape[1]:
                raise GlmpyError(
                    f"statistic gave {np.size(value)} values for a resample, but {out.shape[1]} for the data."
                )
            out[i] = np.ravel(value)
            advance()
    return out


def boot(data: Any, statistic: Callable[[Any, Index], Any] | None = None, R: int = 999) -> Bootstrap:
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
    if isinstance(data, Fit) == (statistic is not None) or not (statistic is None or callable(statistic)):
        raise GlmpyError("Call boot(data, statistic, R), or boot(fit, R=...).")
    if library(data) == "dask":
        raise GlmpyError("boot is not supported for a Dask table, since it would collect the rows.")
    size, R = data.local("boot").frame.count if isinstance(data, Fit) else len(data), count(R, "R")
    if not 0 < size * R <= MAX_POSITIONS:
        raise GlmpyError(f"boot draws {size:,} rows times {R:,} resamples at once; it takes 1 to {MAX_POSITIONS:,}.")
    positions = STREAM.with_replacement(size, size * R).reshape(size, R).T
    replicate: Replicate
    if statistic is None:
        check_finished(data, "boot")
        first, replicate = data.coef, partial(_coefficients, data)
    else:
        first = statistic(data, np.arange(size))
        if np.asarray(first).dtype.kind not in "fiub":
            raise GlmpyError(f"statistic must give numbers, not {first!r:.60}.")
        replicate = partial(_statistics, data, statistic, first)
    t0 = pd.Series(np.ravel(first), first.index if isinstance(first, pd.Series) else None, dtype=float)
    return Bootstrap(t0, pd.DataFrame(replicate(R, positions.__getitem__), columns=t0.index), positions, replicate)


def _percentiles(t: Array, shares: Array) -> Array:
    """Order statistics, interpolated on the normal scale."""
    ranks = np.arange(1, len(t) + 1) / (len(t) + 1)
    if (shares <= ranks[0]).any() or (shares >= ranks[-1]).any():
        warn("An interval ends at the most extreme resample. Use more resamples.")
    return np.interp(qnorm(shares), qnorm(ranks), np.sort(t))


def _acceleration(result: Bootstrap, j: int) -> float:
    """The skewness of the rows' influence: by regression as in R, or by the jackknife if resamples are too few."""
    t = result.t.iloc[:, j].to_numpy()
    positions, size = result.positions[np.isfinite(t)], result.positions.shape[1]
    if len(positions) > size:
        counts = np.array([np.bincount(rows, minlength=size) for rows in positions])
        influence = np.linalg.lstsq(counts, t[np.isfinite(t)], rcond=None)[0]
    elif result.replicate is None:
        raise GlmpyError("A BCa interval needs more resamples than rows, or a result that was not pickled.")
    else:
        influence = -result.replicate(size, partial(np.delete, np.arange(size)))[:, j]
    influence = influence - np.nanmean(influence)
    return float(np.nansum(influence**3) / (6 * np.nansum(influence**2) ** 1.5))


def boot_ci(boot_out: Bootstrap, conf: float = 0.95, type: Any = "all", index: int | str = 0) -> pd.DataFrame:
    """Bootstrap confidence intervals for one statistic, as R's ``boot.ci``.

    Parameters
    ----------
    boot_out : Bootstrap
    conf : float
    type : {"all", "norm", "basic", "perc", "bca"}, or a list of them
    index : int or str
        Which statistic, by 0-based position or by name.

    Returns
    -------
    DataFrame
        ``lower`` and ``upper`` for each of ``normal``, ``basic``, ``percent`` and ``bca``.

    Examples
    --------
    >>> set_seed(1)
    >>> result = boot(lm("mpg ~ wt", dataset("mtcars")), R=999)
    >>> boot_ci(result, type="perc", index="wt").round(1)
             lower  upper
    percent   -7.1   -4.2
    """
    kinds, names = ("normal", "basic", "percent", "bca"), boot_out.t0.index.tolist()
    given = kinds if type == "all" else [type] if isinstance(type, str) else type
    wanted = [choose(str(kind).removesuffix("ile"), kinds, "type") for kind in given]
    if isinstance(index, str) and index not in names:
        raise GlmpyError(f"There is no statistic '{index}'. Choose one of {listing(names)}.")
    j = names.index(index) if isinstance(index, str) else count(index, "index", 0, len(names) - 1)
    t0, t = boot_out.t0.iloc[j], boot_out.t.iloc[:, j].to_numpy()
    t, shares = t[np.isfinite(t)], (1 + np.array([-1, 1]) * number(conf, "conf", 0, 1)) / 2
    if len(t) < 2 or np.ptp(t) <= 1e-14 * abs(t0) or not np.isfinite(t0):
        raise GlmpyError("The statistic is missing, or the same in every resample, so it has no interval.")
    limits = {}
    for kind in wanted:
        if kind == "normal":
            limits[kind] = 2 * t0 - t.mean() + qnorm(shares) * t.std(ddof=1)
        elif kind == "bca":
            if not np.isfinite(bias := qnorm(np.mean(t < t0))):
                raise GlmpyError('Every resample lies on one side of the estimate, so BCa fails. Use type="perc".')
            z = bias + qnorm(shares)
            limits[kind] = _percentiles(t, pnorm(bias + z / (1 - _acceleration(boot_out, j) * z)))
        else:
            limits[kind] = _percentiles(t, shares) if kind == "percent" else 2 * t0 - _percentiles(t, shares)[::-1]
    return pd.DataFrame.from_dict(limits, orient="index", columns=["lower", "upper"])

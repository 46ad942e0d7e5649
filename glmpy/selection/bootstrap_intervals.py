"""Bootstrap confidence intervals: Davison and Hinkley (1997), chapter 5."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from glmpy.arguments import CountFromZero, Level, Whole
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing, warn
from glmpy.public import public
from glmpy.selection.bootstrap import Bootstrap

NO_SPREAD = 1e-14  # of the statistic: resamples that differ by less are equal but for rounding
KINDS = ("normal", "basic", "percent", "bca")

Kind: TypeAlias = Literal["all", "norm", "normal", "basic", "perc", "percent", "percentile", "bca"]


def _percentiles(t: Floats, shares: Floats) -> Floats:
    """Order statistics, interpolated on the normal scale."""
    ranks = np.arange(1, len(t) + 1) / (len(t) + 1)
    if (shares <= ranks[0]).any() or (shares >= ranks[-1]).any():
        warn("An interval ends at the most extreme resample. Use more resamples.")
    return np.interp(ndtri(shares), ndtri(ranks), np.sort(t))


def _acceleration(result: Bootstrap, column: int) -> float:
    """The skewness of the rows' influence: by regression as in R, or by the jackknife if resamples are too few."""
    t = result.t.iloc[:, column].to_numpy()
    positions, size = result.positions[np.isfinite(t)], result.positions.shape[1]
    if len(positions) > size:
        counts = np.array([np.bincount(rows, minlength=size) for rows in positions])
        influence = np.linalg.lstsq(counts, t[np.isfinite(t)], rcond=None)[0]
    elif result.replicate is None:
        raise GlmpyError("A BCa interval needs more resamples than rows, or a result that was not pickled.")
    else:
        influence = -result.replicate(size, partial(np.delete, np.arange(size)))[:, column]
    influence = influence - np.nanmean(influence)
    return float(np.nansum(influence**3) / (6 * np.nansum(influence**2) ** 1.5))


def _limits(result: Bootstrap, column: int, kind: str, shares: Floats) -> Floats:
    t0, t = result.t0.iloc[column], result.t.iloc[:, column].to_numpy()
    t = t[np.isfinite(t)]
    if len(t) < 2 or np.ptp(t) <= NO_SPREAD * abs(t0) or not np.isfinite(t0):
        raise GlmpyError("The statistic is missing, or the same in every resample, so it has no interval.")
    if kind == "normal":
        return 2 * t0 - t.mean() + ndtri(shares) * t.std(ddof=1)
    if kind == "basic":
        return 2 * t0 - _percentiles(t, shares)[::-1]
    if kind == "percent":
        return _percentiles(t, shares)
    bias = ndtri(np.mean(t < t0))
    if not np.isfinite(bias):
        raise GlmpyError('Every resample lies on one side of the estimate, so BCa fails. Use type="perc".')
    z = bias + ndtri(shares)
    return _percentiles(t, ndtr(bias + z / (1 - _acceleration(result, column) * z)))


@public(refused=["t", "t0", "L", "h"])
def boot_ci(
    boot_out: Bootstrap, conf: Level = 0.95, type: Kind | Sequence[Kind] = "all", index: CountFromZero | str = 0
) -> pd.DataFrame:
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
    names = boot_out.t0.index.tolist()
    if isinstance(index, str) and index not in names:
        raise GlmpyError(f"There is no statistic '{index}'. Choose one of {listing(names)}.")
    column = names.index(index) if isinstance(index, str) else Whole(0, len(names) - 1)(index, "index")
    asked = [type] if isinstance(type, str) else type
    kinds = [kind for own in asked for kind in KINDS if own == "all" or kind[:4] == own[:4]]
    shares = (1 + np.array([-conf, conf])) / 2
    limits = {kind: _limits(boot_out, column, kind, shares) for kind in kinds}
    return pd.DataFrame.from_dict(limits, orient="index", columns=["lower", "upper"])

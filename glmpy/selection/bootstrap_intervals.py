"""Bootstrap confidence intervals: Davison and Hinkley (1997), chapter 5."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from glmpy.arguments import CountFromZero, Level, Whole, as_list
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing, warn
from glmpy.formula.callers import caller_variables, variable_name
from glmpy.printing.frames import RFrame
from glmpy.public import public
from glmpy.selection.bootstrap import Bootstrap

NO_SPREAD = 1e-14  # of the statistic: resamples that differ by less are equal but for rounding
UNSTABLE_RANK = 10  # R remarks on a limit that is among so many of the most extreme resamples
KINDS = {"normal": "Normal", "basic": "Basic", "percent": "Percentile", "bca": "BCa"}
_HEADERS = {
    "normal": "      Normal        ",
    "basic": "      Basic         ",
    "percent": "     Percentile     ",
    "bca": "       BCa          ",
}

IntervalKind: TypeAlias = Literal["all", "norm", "normal", "basic", "perc", "percent", "percentile", "bca"]


class BootstrapIntervals(RFrame):
    """What `boot_ci` returns. Whatever is derived from it is a plain DataFrame."""

    _metadata = ["lines"]  # noqa: RUF012 (pandas' own attribute)
    lines: list[str]

    def r_lines(self) -> list[str]:
        return self.lines


def _remarks(kind: str, shares: Floats, count: int) -> list[str]:
    """R's remarks on limits that stand at these shares of the resamples."""
    nearest = float(np.min((count + 1) * np.minimum(shares, 1 - shares)).round(9))
    title = KINDS[kind]
    extreme = [f"Warning : {title} Intervals used Extreme Quantiles"] if nearest <= 1 else []
    unstable = f"Some {title if kind == 'bca' else title.lower()} intervals may be unstable"
    return [*extreme, unstable] if nearest <= UNSTABLE_RANK else []


def _interval_lines(limits: dict[str, Floats], t0: float, conf: float) -> list[str]:
    decimals = max(4 - math.ceil(math.log10(max(abs(t0), 1))), 0)
    kinds = list(limits)
    lines = []
    for group in [kinds[:2], kinds[2:]] if len(kinds) > 3 else [kinds]:
        cells = ["({:{w}.{d}f}, {:{w}.{d}f} )  ".format(*limits[kind], w=decimals + 3, d=decimals) for kind in group]
        lines += ["", "Level" + "".join(_HEADERS[kind] for kind in group), f"{100 * conf:g}%   " + " ".join(cells)]
    return lines[1:]


def percentiles(t: Floats, shares: Floats) -> Floats:
    """Order statistics, interpolated on the normal scale."""
    ranks = np.arange(1, len(t) + 1) / (len(t) + 1)
    if (shares <= ranks[0]).any() or (shares >= ranks[-1]).any():
        warn("An interval ends at the most extreme resample. Use more resamples.")
    return np.interp(ndtri(shares), ndtri(ranks), np.sort(t))


def _acceleration(result: Bootstrap, column: int) -> float:
    """The skewness of the rows' influence: by regression as in R, or by the jackknife if resamples are too few."""
    t = result.t.iloc[:, column].to_numpy()
    positions = result.positions[np.isfinite(t)]
    size = result.positions.shape[1]
    if len(positions) > size:
        counts = np.array([np.bincount(rows, minlength=size) for rows in positions])
        influence = np.linalg.lstsq(counts, t[np.isfinite(t)], rcond=None)[0]
    elif result.replicate is None:
        raise GlmpyError("A BCa interval needs more resamples than rows, or a result that was not pickled.")
    else:
        influence = -result.replicate(size, partial(np.delete, np.arange(size)))[:, column]
    influence = influence - np.nanmean(influence)
    return float(np.nansum(influence**3) / (6 * np.nansum(influence**2) ** 1.5))


def _limits(result: Bootstrap, column: int, kind: str, shares: Floats) -> tuple[Floats, list[str]]:
    """One kind of interval, and any remarks on it."""
    t0 = result.t0.iloc[column]
    t = result.t.iloc[:, column].to_numpy()
    t = t[np.isfinite(t)]
    if len(t) < 2 or np.ptp(t) <= NO_SPREAD * abs(t0) or not np.isfinite(t0):
        raise GlmpyError("The statistic is missing, or the same in every resample, so it has no interval.")
    if kind == "normal":
        return 2 * t0 - t.mean() + ndtri(shares) * t.std(ddof=1), []
    if kind == "bca":
        bias = ndtri(np.mean(t < t0))
        if not np.isfinite(bias):
            raise GlmpyError('Every resample lies on one side of the estimate, so BCa fails. Use type="perc".')
        z = bias + ndtri(shares)
        shares = ndtr(bias + z / (1 - _acceleration(result, column) * z))
    limits = percentiles(t, shares)
    return 2 * t0 - limits[::-1] if kind == "basic" else limits, _remarks(kind, shares, len(t))


@public(refused=["t", "t0", "L", "h"])
def boot_ci(
    boot_out: Bootstrap,
    conf: Level = 0.95,
    type: IntervalKind | Sequence[IntervalKind] = "all",
    index: CountFromZero | str = 0,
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
        ``lower`` and ``upper`` for each of ``normal``, ``basic``, ``percent`` and ``bca``. It prints as in R.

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
    asked = as_list(type)
    kinds = [kind for kind in KINDS if any(own in ("all", kind) or kind[:4] == own[:4] for own in asked)]
    if not kinds:
        raise GlmpyError("type is empty. Give at least one kind of interval.")
    shares = (1 + np.array([-conf, conf])) / 2
    found = {kind: _limits(boot_out, column, kind, shares) for kind in kinds}
    limits = {kind: own for kind, (own, _) in found.items()}
    table = BootstrapIntervals(list(limits.values()), kinds, ["lower", "upper"])
    table.lines = [
        "BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS",
        f"Based on {np.isfinite(boot_out.t.iloc[:, column]).sum()} bootstrap replicates",
        *["", "CALL : ", f"boot.ci(boot.out = {variable_name(boot_out, caller_variables()) or 'result'})", ""],
        "Intervals : ",
        *_interval_lines(limits, boot_out.t0.iloc[column], conf),
        "Calculations and Intervals on Original Scale",
        *(remark for _, remarks in found.values() for remark in remarks),
    ]
    return table

"""R's random numbers, so that a ported exercise matches its answer key. NumPy's own state is left alone."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from glmpy.arguments import count
from glmpy.arrays import Array, Index
from glmpy.errors import GlmpyError
from glmpy.selection.stream import STREAM

MAX_DRAWS = 2**31 - 1


def as_seed(seed: Any) -> int | None:
    """A seed that R would take."""
    return None if seed is None else count(seed, "seed", -MAX_DRAWS, MAX_DRAWS)


def set_seed(seed: int | None) -> None:
    """Seed the stream that `runif`, `rnorm`, `rbinom`, `sample`, `cv_glm` and `boot` share.

    The stream is that of R 3.6 and later, with its default generators.

    Parameters
    ----------
    seed : int or None

    Examples
    --------
    >>> set_seed(1)
    >>> runif(2).round(7).tolist()
    [0.2655087, 0.3721239]
    """
    STREAM.seed(as_seed(seed))


def _recycled(n: Any, **parameters: Any) -> list[Array]:
    """Each parameter with one value for each of ``n`` draws."""
    size, found = count(n, "n", 0, MAX_DRAWS), []
    for name, given in parameters.items():
        values = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
        if not (len(values) and np.isfinite(values).all()):
            raise GlmpyError(f"{name} must be one or more finite numbers, not {given!r:.60}.")
        found.append(np.broadcast_to(values, size) if len(values) == 1 else np.resize(values, size))
    return found


def _scattered(values: Array, random: Array) -> Array:
    """As in R, a draw with no spread uses none of the stream."""
    if len(values) == len(random):
        return values
    out = np.zeros(len(random))
    out[random] = values
    return out


def runif(n: int, min: Any = 0, max: Any = 1) -> Array:
    """R's uniform numbers.

    Parameters
    ----------
    n : int
    min, max : float or array

    Examples
    --------
    >>> set_seed(42)
    >>> runif(2, 0, 10).round(4).tolist()
    [9.1481, 9.3708]
    """
    low, high = _recycled(n, min=min, max=max)
    if (high < low).any():
        raise GlmpyError("max must not be below min.")
    return low + (high - low) * _scattered(STREAM.uniform(int((high > low).sum())), high > low)


def rnorm(n: int, mean: Any = 0, sd: Any = 1) -> Array:
    """R's normal numbers: the quantile of a uniform number that is made of two, for precision in the tails.

    Parameters
    ----------
    n : int
    mean, sd : float or array

    Examples
    --------
    >>> set_seed(1)
    >>> rnorm(2).round(7).tolist()
    [-0.6264538, 0.1836433]
    """
    centre, spread = _recycled(n, mean=mean, sd=sd)
    if (spread < 0).any():
        raise GlmpyError("sd must not be negative.")
    coarse, fine = STREAM.uniform(2 * int((spread > 0).sum())).reshape(-1, 2).T
    return centre + spread * _scattered(ndtri((np.floor(coarse * 2**27) + fine) / 2**27), spread > 0)


def rbinom(n: int, size: Any, prob: Any) -> Index:
    """R's binomial numbers, by inverting the distribution function.

    Parameters
    ----------
    n : int
    size, prob : number or array
        ``size * min(prob, 1 - prob)`` must be below 30. From there on R uses another method, whose
        stream glmpy does not reproduce.

    Examples
    --------
    >>> set_seed(1)
    >>> rbinom(6, 10, 0.3).tolist()
    [2, 2, 3, 5, 2, 5]
    """
    trials, chance = _recycled(n, size=size, prob=prob)
    if ((trials < 0) | (trials != np.floor(trials)) | (chance < 0) | (chance > 1)).any():
        raise GlmpyError("size must be a whole number from 0 up, and prob must lie between 0 and 1.")
    p = np.minimum(chance, 1 - chance)
    if ((trials * p >= 30) | (trials >= MAX_DRAWS)).any():
        raise GlmpyError(
            "R's stream is reproduced only where size * min(prob, 1 - prob) is below 30. "
            "For other values use np.random.default_rng().binomial, whose numbers differ from R's."
        )
    rare, active = np.zeros(len(p), dtype=np.int64), np.flatnonzero(trials * p)
    left, mass = STREAM.uniform(len(active)), (1 - p[active]) ** trials[active]
    for k in range(1, 200):
        more = (left >= mass).nonzero()[0]
        if not len(active := active[more]):
            break
        rare[active], own = k, p[active]
        left, mass = left[more] - mass[more], mass[more] * (own / (1 - own) * ((trials[active] + 1) / k - 1))
    return np.where(chance > 0.5, trials.astype(np.int64) - rare, rare)


def _descending(weights: list[float]) -> Index:
    """The order that heapsort gives. It is not stable, and how it leaves ties decides R's draws."""
    order = list(range(len(weights)))

    def sift(root: int, end: int) -> None:
        while (child := 2 * root + 1) < end:
            child += child + 1 < end and weights[order[child + 1]] < weights[order[child]]
            if weights[order[root]] <= weights[order[child]]:
                return
            order[root], order[child], root = order[child], order[root], child

    for root in reversed(range(len(order) // 2)):
        sift(root, len(order))
    for end in reversed(range(1, len(order))):
        order[0], order[end] = order[end], order[0]
        sift(0, end)
    return np.array(order)


def _weighted(n: int, size: int, replace: bool, prob: Any) -> Index:
    weights = _recycled(np.size(prob), prob=prob)[0]
    if len(weights) != n or weights.min() < 0 or np.count_nonzero(weights) < (1 if replace else size):
        raise GlmpyError(f"prob needs {n} weights, none negative, and enough positive ones for the draws.")
    weights = weights / np.cumsum(weights)[-1]
    if replace and np.count_nonzero(n * weights > 0.1) > 200:
        raise GlmpyError(
            "With replace and prob, R's stream is reproduced for up to 200 likely values. "
            "For more use np.random.default_rng().choice, whose numbers differ from R's."
        )
    order = _descending(weights.tolist())
    weights, draws = weights[order], STREAM.uniform(size)
    if replace:
        return order[np.searchsorted(np.cumsum(weights)[:-1], draws)]
    chosen, total = [], 1.0
    for draw in draws:
        at = np.searchsorted(np.cumsum(weights)[:-1], total * draw)
        chosen.append(order[at])
        total, weights, order = total - weights[at], np.delete(weights, at), np.delete(order, at)
    return np.array(chosen, dtype=np.int64)


def sample(x: Any, size: int | None = None, replace: bool = False, prob: Any = None) -> Any:
    """R's random sample.

    Parameters
    ----------
    x : int or sequence
        For a number ``n``, the result holds 0-based positions: R's draws minus one, ready for ``.iloc``
        and ``subset=``. For a sequence, it holds the elements.
    size : int, optional
        By default, as many as there are. As in R, a fraction is dropped.
    replace : bool
    prob : array, optional
        A weight for each element. With ``replace``, at most 200 may be likely ones.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(10, 4).tolist()  # R: 9 4 7 1
    [8, 3, 6, 0]
    """
    if isinstance(x, pd.DataFrame) or not (isinstance(x, Real) or pd.api.types.is_list_like(x)):
        raise GlmpyError("x must be a number or a sequence. To sample rows, use data.iloc[sample(len(data), k)].")
    n = count(x, "x", 0, 2**46) if isinstance(x, Real) else len(x)
    size = n if size is None else count(float(size) // 1 if isinstance(size, Real) else size, "size", 0, MAX_DRAWS)
    if size > n and not (replace and n):
        raise GlmpyError(f"A sample of {size} from {n} needs replace=True, and something to draw from.")
    if prob is not None:
        chosen = _weighted(n, size, replace, prob)
    else:
        chosen = (STREAM.with_replacement if replace else STREAM.without_replacement)(n, size).astype(np.int64)
    if isinstance(x, Real):
        return chosen
    return x.iloc[chosen] if isinstance(x, pd.Series) else np.asarray(x)[chosen]

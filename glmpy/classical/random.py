"""R's random numbers, so that a ported exercise matches its answer key. NumPy's own state is left alone."""

from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtri

from glmpy.arguments import ColumnLike, NonNegative, Numbers, Whole, is_number
from glmpy.arrays import Floats, Mask, Positions
from glmpy.classical.stream import STREAM
from glmpy.errors import GlmpyError, describe
from glmpy.public import public

MAX_DRAWS = 2**31 - 1
MAX_URN = 2**46
BINOMIAL_INVERSION = 30  # R inverts the distribution function while the mean of the rarer outcome is below this
MOST_RARE_OUTCOMES = 200  # with such a mean, more have no chance that a double can show
ALIAS_VALUES = 200  # with more likely values, R samples by Walker's alias method
_COARSE = 2**27  # the first of a normal number's two uniform ones picks one of this many strips

Seed: TypeAlias = Annotated[int, Whole(-MAX_DRAWS, MAX_DRAWS)]
Draws: TypeAlias = Annotated[int, Whole(0, MAX_DRAWS)]


@public()
def set_seed(seed: Seed | None) -> None:
    """Seed the stream that the random functions, `cv_glm` and `boot` share.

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
    STREAM.seed(seed)


def _recycled(size: int, /, **parameters: Numbers) -> list[Floats]:
    """Each parameter with one value for each draw."""
    recycled = []
    for name, given in parameters.items():
        values = np.ravel(given).astype(float)
        if not (len(values) and np.isfinite(values).all()):
            raise GlmpyError(f"{name} must be one or more finite numbers.")
        recycled.append(np.broadcast_to(values, size) if len(values) == 1 else np.resize(values, size))
    return recycled


def _placed(draws: Floats, is_random: Mask) -> Floats:
    """As in R, a draw with no spread uses none of the stream."""
    if len(draws) == len(is_random):
        return draws
    values = np.zeros(len(is_random))
    values[is_random] = draws
    return values


@public()
def runif(n: Draws, min: Numbers = 0, max: Numbers = 1) -> Floats:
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
    is_random = high > low
    return low + (high - low) * _placed(STREAM.uniform(int(is_random.sum())), is_random)


@public()
def rnorm(n: Draws, mean: Numbers = 0, sd: Numbers = 1) -> Floats:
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
    is_random = spread > 0
    coarse, fine = STREAM.uniform(2 * int(is_random.sum())).reshape(-1, 2).T
    return centre + spread * _placed(ndtri((np.floor(coarse * _COARSE) + fine) / _COARSE), is_random)


def _binomial_by_inversion(trials: Floats, chance: Floats) -> Positions:
    """Take each count's probability off a uniform number, until too little is left for the next."""
    counts = np.zeros(len(chance), dtype=np.int64)
    active = np.flatnonzero(trials * chance)
    left, probability = STREAM.uniform(len(active)), (1 - chance[active]) ** trials[active]
    for count in range(1, MOST_RARE_OUTCOMES):
        goes_on = left >= probability
        active = active[goes_on]
        if not len(active):
            break
        counts[active] = count
        left = (left - probability)[goes_on]
        odds = chance[active] / (1 - chance[active])
        probability = probability[goes_on] * (odds * ((trials[active] + 1) / count - 1))
    return counts


@public()
def rbinom(n: Draws, size: Numbers, prob: Numbers) -> Positions:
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
    rarer = np.minimum(chance, 1 - chance)
    if ((trials * rarer >= BINOMIAL_INVERSION) | (trials >= MAX_DRAWS)).any():
        raise GlmpyError(
            "R's stream is reproduced only where size * min(prob, 1 - prob) is below 30. "
            "For other values use np.random.default_rng().binomial, whose numbers differ from R's."
        )
    counts = _binomial_by_inversion(trials, rarer)
    return np.where(chance > 0.5, trials.astype(np.int64) - counts, counts)


def _descending(weights: list[float]) -> Positions:
    """The order that heapsort gives. It is not stable, and how it leaves ties decides R's draws."""
    order = list(range(len(weights)))

    def sift_down(parent: int, end: int) -> None:
        while 2 * parent + 1 < end:
            child = 2 * parent + 1
            if child + 1 < end and weights[order[child + 1]] < weights[order[child]]:
                child += 1
            if weights[order[parent]] <= weights[order[child]]:
                return
            order[parent], order[child] = order[child], order[parent]
            parent = child

    for parent in reversed(range(len(order) // 2)):
        sift_down(parent, len(order))
    for end in reversed(range(1, len(order))):
        order[0], order[end] = order[end], order[0]
        sift_down(0, end)
    return np.array(order)


def _weighted_positions(n: int, size: int, replace: bool, prob: Numbers) -> Positions:
    weights = _recycled(np.size(prob), prob=prob)[0]
    if len(weights) != n or weights.min() < 0 or np.count_nonzero(weights) < (1 if replace else size):
        raise GlmpyError(f"prob needs {n} weights, none negative, and enough positive ones for the draws.")
    weights = weights / np.cumsum(weights)[-1]
    if replace and np.count_nonzero(n * weights > 0.1) > ALIAS_VALUES:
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
        place = np.searchsorted(np.cumsum(weights)[:-1], total * draw)
        chosen.append(order[place])
        total -= weights[place]
        weights, order = np.delete(weights, place), np.delete(order, place)
    return np.array(chosen, dtype=np.int64)


def _elements(x: Any, chosen: Positions) -> Any:
    """Some elements, without the labels that would put them back in their places."""
    if isinstance(x, list | tuple) and any(map(pd.api.types.is_list_like, x)):
        return [x[i] for i in chosen]
    if not isinstance(x, pd.Series):
        return x[chosen] if isinstance(x, pd.Categorical) else np.asarray(x)[chosen]
    drawn = x.iloc[chosen]
    if len(chosen) == len(x):
        return drawn.set_axis(x.index)
    return drawn.array if isinstance(x.dtype, pd.CategoricalDtype) else drawn.to_numpy()


@public()
def sample(
    x: int | ColumnLike, size: NonNegative | None = None, replace: bool = False, prob: Numbers | None = None
) -> Any:
    """R's random sample.

    Parameters
    ----------
    x : int or sequence
    size : int, optional
        By default, as many as there are. As in R, a fraction is dropped.
    replace : bool
    prob : array, optional
        A weight for each element. With ``replace``, at most 200 may be likely ones.

    Returns
    -------
    array or Series
        For a number ``n``, 0-based positions: R's draws minus one, ready for ``.iloc`` and ``subset=``.
        For a sequence, its elements. A Series that is drawn at its full length keeps its index in the old
        order, so that the draws stay shuffled beside the table's other columns.

    Examples
    --------
    >>> set_seed(1)
    >>> sample(10, 4).tolist()  # R: 9 4 7 1
    [8, 3, 6, 0]
    """
    is_sequence = pd.api.types.is_list_like(x, allow_sets=False) and hasattr(x, "__len__")
    if not is_number(x) and (not is_sequence or isinstance(x, dict) or hasattr(x, "columns")):
        raise GlmpyError(
            f"x must be a number or a sequence, not {describe(x)}. To sample rows, use data.iloc[sample(len(data), k)]."
        )
    n = Whole(0, MAX_URN)(x, "x") if is_number(x) else len(x)  # type: ignore[arg-type]
    draws = Whole(0, MAX_DRAWS)(n if size is None else size // 1, "size")
    if draws > n and not (replace and n):
        raise GlmpyError(f"A sample of {draws} from {n} needs replace=True, and something to draw from.")
    if prob is not None:
        chosen = _weighted_positions(n, draws, replace, prob)
    else:
        draw = STREAM.with_replacement if replace else STREAM.without_replacement
        chosen = draw(n, draws).astype(np.int64)
    return chosen if is_number(x) else _elements(x, chosen)

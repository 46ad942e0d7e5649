"""Seeding, and R's random samples."""

from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, NonNegative, Numbers, Whole, is_number
from glmpy.arrays import Positions
from glmpy.classical.drawn_rows import DrawnRows
from glmpy.classical.draws import MAX_DRAWS, recycled, warn_of_other_stream
from glmpy.classical.stream import STREAM
from glmpy.errors import GlmpyError, describe
from glmpy.public import public

MAX_URN = 2**46
LIKELY = 0.1  # of the mean weight: R counts a value with more as likely
ALIAS_VALUES = 200  # with more likely values, R samples by Walker's alias method

Seed: TypeAlias = Annotated[int, Whole(-MAX_DRAWS, MAX_DRAWS)]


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
    weights = recycled(np.size(prob), prob, "prob")
    if len(weights) != n or weights.min() < 0 or np.count_nonzero(weights) < (1 if replace else size):
        raise GlmpyError(f"prob needs {n} weights, none negative, and enough positive ones for the draws.")
    weights = weights / np.cumsum(weights)[-1]
    if replace and np.count_nonzero(n * weights > LIKELY) > ALIAS_VALUES:
        warn_of_other_stream("sample with replace and over 200 likely values")
    order = _descending(weights.tolist())
    weights = weights[order]
    draws = STREAM.uniform(size)
    if replace:
        return order[np.searchsorted(np.cumsum(weights)[:-1], draws)]
    chosen = []
    total = 1.0
    for draw in draws:
        place = np.searchsorted(np.cumsum(weights)[:-1], total * draw)
        chosen.append(order[place])
        total -= weights[place]
        weights = np.delete(weights, place)
        order = np.delete(order, place)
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
        A weight for each element.

    Returns
    -------
    array or Series
        For a number ``n``, 0-based positions: R's draws minus one, ready for ``.iloc`` and ``subset=``. As in R,
        ``-train`` is then the other rows.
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
    are_integers = isinstance(x, range | np.ndarray) and np.asarray(x).dtype.kind == "i"
    is_of_positions = is_number(x) or (are_integers and np.array_equal(x, np.arange(n)))
    return DrawnRows.of(chosen, n) if is_of_positions else _elements(x, chosen)

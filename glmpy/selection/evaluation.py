"""Training and test error, and how well a fit classifies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose, number
from glmpy.arrays import Array
from glmpy.design.frame import model_frame
from glmpy.design.model import Encoding
from glmpy.design.variables import Variable, survey
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.errors import GlmpyError, listing
from glmpy.families.family import Family
from glmpy.fit import Fit
from glmpy.fitting import by_label
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import as_text, group_codes
from glmpy.formula.syntax import name_node as name
from glmpy.formula.tables import Table, library
from glmpy.formula.values import missing, numbers, size
from glmpy.inference.prediction import inestimable
from glmpy.plots.paths import plot_roc
from glmpy.selection.random import as_seed
from glmpy.selection.stream import STREAM, Stream


def train_test_split(
    data: Any, test_size: float = 0.25, seed: int | None = None, stratify: Any = None
) -> tuple[Any, Any]:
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
    rows, share = table.size, number(test_size, "test_size", above=0)
    if not 0 < (kept := rows - round(share * rows if share < 1 else share)) < rows:
        raise GlmpyError(f"test_size={test_size} leaves a part of the {rows} rows empty. Give a share such as 0.25.")
    strata = np.zeros(rows, dtype=int)
    if stratify is not None:
        if isinstance(stratify, str) and table.find(stratify) is None:
            raise GlmpyError(f"stratify names '{stratify}', but the columns are {listing(table.names)}.")
        given = isinstance(stratify, str) and table.find(stratify)
        strata = group_codes(table.column(given) if given else as_value(by_label("stratify", stratify, table.index)))
        if len(strata) != rows:
            raise GlmpyError(f"stratify has {len(strata)} values for {rows} rows. Give one for each.")
        strata = pd.factorize(strata)[0]
    sizes = np.bincount(strata)
    quotas, remainders = np.divmod(sizes * kept, rows)
    quotas[np.argsort(-remainders, kind="stable")[: kept - quotas.sum()]] += 1
    stream, train = STREAM if seed is None else Stream(as_seed(seed)), np.zeros(rows, dtype=bool)
    for members, quota in zip(np.split(np.argsort(strata, kind="stable"), np.cumsum(sizes)[:-1]), quotas):
        train[members[stream.without_replacement(len(members), int(quota))]] = True

    def part(keep: Array) -> Any:
        if library(data) in ("polars", "pyarrow"):
            return data.filter(keep)
        if isinstance(data, pd.DataFrame):
            return data[keep]
        return {key: (c if hasattr(c, "shape") else np.array(c, dtype=object))[keep] for key, c in table.data.items()}

    return part(train), part(~train)


def _rows(fit: Fit, data: Any, trials: bool) -> Rows:
    """The fit's rows or the complete rows of ``data``, with weights only where they count ``trials``."""
    if data is None:
        return fit.problem.rows
    spec = fit.encoding.spec.pruned()
    weights = spec.weights if trials and spec.weights and spec.weights.name != "(weights)" else None
    spec = replace(spec, weights=weights, subset=None, na_action="omit")
    encoding: Encoding = replace(fit.encoding, spec=spec)
    table = Table(data)
    if table.lazy is not None:
        from glmpy.design.distributed import stream

        return stream(encoding, fit.family, table)
    frame = model_frame(spec, encoding.evaluator(table))
    if not frame.count:
        raise GlmpyError("data has no row that is complete in the model's variables.")
    return LocalRows(encoding.blocks(frame, fit.family))


def _predicted(family: Family, coef: Array, null: Array | None, block: Block) -> Array:
    if null is not None and inestimable(block.X.packed(), null).any():
        raise GlmpyError("The fit is rank-deficient and cannot estimate some of these rows. See predict.")
    return block.predictor(coef)


def _loss(family: Family, eta_of: Any, loss: Any, threshold: float, block: Block) -> tuple[float, float]:
    eta, y = eta_of(block), block.y
    if loss == "log":
        each = family.terms(y, eta).loss  # for a proportion, the cross-entropy
    elif loss == "zero_one":
        each = np.where(family.link.inverse(eta) >= threshold, 1 - y, y)
    else:
        mean = family.link.inverse(eta)
        return float(np.mean((y - mean) ** 2 if loss == "squared" else loss(y.copy(), mean))) * len(y), len(y)
    return block.total(each), block.weights().sum()


def _scorer(fit: Fit, data: Any, needs_classes: str | None) -> Callable[[Block], Array]:
    if needs_classes and fit.family.variance.high != 1:
        raise GlmpyError(f"{needs_classes} needs a binomial fit, and this one is {fit.family.name}.")
    return partial(_predicted, fit.family, fit.solution.coef, None if data is None else fit.solution.triangle.null)


def _outcomes(fit: Fit, data: Any, needs_classes: str | None) -> Array:
    """The responses, their predicted means and their weights."""
    eta_of, rows = _scorer(fit, data, needs_classes), _rows(fit, data, bool(needs_classes))
    if not isinstance(rows, LocalRows):
        raise GlmpyError(f"{needs_classes} is not supported on Dask, since it would collect the rows.")
    inverse = fit.family.link.inverse
    return np.hstack(rows.each(lambda b: np.array([b.y, inverse(eta_of(b)), b.weights()])))


def prediction_error(fit: Fit, data: Any = None, loss: Any = "squared", threshold: float = 0.5) -> float:
    """The mean loss on the fitted rows, or on the complete rows of other data.

    Parameters
    ----------
    fit : Model
    data : table, optional
        It must hold the response. The fit's ``subset`` does not apply to it.
    loss : {"squared", "zero_one", "log"} or callable
        ``"zero_one"`` and ``"log"`` are for a binomial fit, and are means over trials: weights and
        ``cbind`` totals count. The others are means over rows. A callable gets arrays of the response
        and of its predicted mean, and gives each row's loss or their mean.
    threshold : float
        For ``"zero_one"``, as in `predict`.

    Examples
    --------
    >>> fit = glm("am ~ wt", dataset("mtcars"), "binomial")
    >>> prediction_error(fit, loss="zero_one")
    0.09375
    """
    if not callable(loss):
        loss = choose(str(loss).replace("0-1", "zero_one"), ("squared", "zero_one", "log"), "loss")
    classes = f'loss="{loss}"' if loss in ("zero_one", "log") else None
    rows = _rows(fit, data, bool(classes))
    if callable(loss) and isinstance(rows, LocalRows):
        y, mean, _ = _outcomes(fit, data, None)
        return float(np.mean(loss(y, mean)))
    total, weight = rows.reduce(
        partial(_loss, fit.family, _scorer(fit, data, classes), loss, number(threshold, "threshold"))
    )
    return float(total / weight)


def _classified(first: Any, second: Any, verb: str) -> tuple[Array, list[Any]]:
    """Outcomes and class labels, from a fit and its data or from a response and its scores."""
    if isinstance(first, Fit):
        return _outcomes(first, second, verb), first.encoding.response.classes
    response, scores = (
        as_value(first),
        as_value(
            by_label("the scores", second, getattr(first, "index", None) if isinstance(first, pd.Series) else None)
        ),
    )
    if second is None or size(response) != size(scores):
        raise GlmpyError(f"Call {verb}(fit, data), or {verb}(response, scores) with one score for each response.")
    known = np.flatnonzero(~(missing(response) | missing(scores)))
    classes = Variable.of(name("response"), survey(response, known), len(known))
    y = classes.encode(response, known).ravel()[known]
    if not np.isin(y, (0, 1)).all():
        raise GlmpyError(f"{verb} needs a response with two classes: 0 and 1, False and True, or two labels.")
    labelled = group_codes(scores).max(initial=0) < 2 and set(as_text(scores).levels) <= set(classes.levels)
    values = classes.encode(scores, known) if labelled else numbers(scores)
    return np.array([y, values[known], np.ones(len(y))]), classes.classes


def confusion_matrix(fit: Any, data: Any = None, threshold: float = 0.5) -> pd.DataFrame:
    """Counts of actual classes, in rows, against predicted ones, in columns.

    Parameters
    ----------
    fit, data
        A binomial fit and, optionally, other data; or a response and its predicted classes or probabilities.
    threshold : float
        As in `predict`.

    Examples
    --------
    >>> confusion_matrix(glm("am ~ wt", dataset("mtcars"), "binomial"))
    predicted   0   1
    actual
    0          18   1
    1           2  11
    """
    (y, score, w), classes = _classified(fit, data, "confusion_matrix")
    success = score >= number(threshold, "threshold")
    counts = np.array([w * (1 - y), w * y]) @ np.array([~success, success]).T
    whole = np.allclose(counts, counts.round(), rtol=0)
    axes = pd.Index(classes, name="actual"), pd.Index(classes, name="predicted")
    return pd.DataFrame(counts.round().astype(int) if whole else counts, *axes)


@dataclass(frozen=True, eq=False)
class Roc:
    """What `roc` returns."""

    curve: pd.DataFrame
    auc: float

    def __repr__(self) -> str:
        return f"Area under the curve: {self.auc:.4g}"

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve. Returns the figure."""
        return plot_roc(self.curve, self.auc, ax)


def roc(fit: Any, data: Any = None) -> Roc:
    """The receiver operating characteristic, and the area under it.

    Parameters
    ----------
    fit, data
        A binomial fit and, optionally, other data; or a response and its scores. A higher score always
        means a success, so an area can be below 0.5.

    Returns
    -------
    Roc
        With ``auc``; ``curve``, the true and false positive rates ``tpr`` and ``fpr`` at each
        ``threshold``; and ``plot()``.

    Examples
    --------
    >>> roc(glm("am ~ wt", dataset("mtcars"), "binomial"))
    Area under the curve: 0.9332
    """
    (y, score, w), _ = _classified(fit, data, "roc")
    order = np.argsort(-score)
    last = np.append(np.diff(score[order]) != 0, True)
    hits, alarms = (np.append(0, np.cumsum((w * side)[order])[last]) for side in (y, 1 - y))
    if not (hits[-1] and alarms[-1]):
        raise GlmpyError("roc needs both classes, and these rows have only one.")
    curve = {"threshold": np.append(np.inf, score[order][last]), "fpr": alarms / alarms[-1], "tpr": hits / hits[-1]}
    return Roc(pd.DataFrame(curve), float(np.trapezoid(curve["tpr"], curve["fpr"])))

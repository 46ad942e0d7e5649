"""Cross-validation with R's folds, and the choice of a ridge penalty by it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import count, number
from glmpy.arrays import Array, Index, Mask
from glmpy.design.model import LocalSample
from glmpy.engine.rows import Block, on_threads
from glmpy.engine.triangle import cross_product
from glmpy.errors import ConvergenceWarning, GlmpyError, listing, warn
from glmpy.fit import Fit, pose
from glmpy.fitting import scope_again
from glmpy.formula.scope import scope_of
from glmpy.formula.tables import library
from glmpy.formula.values import take
from glmpy.inference.guards import check_finished
from glmpy.inference.influence import Influence, on_blocks
from glmpy.plots.paths import plot_ridge
from glmpy.progress import progress
from glmpy.selection.resampling import positive_rows, refits, solve_again
from glmpy.selection.stream import STREAM
from glmpy.selection.update import update
from glmpy.solvers.irls import irls
from glmpy.solvers.nearby import reweighted
from glmpy.solvers.penalty import ridge
from glmpy.solvers.problem import Problem, Solution, means_at, weights_at

Cost = Callable[[Array, Array], float]


def _squared(y: Array, predicted: Array) -> float:
    miss = y - predicted
    return float(miss @ miss) / len(y)


def _fit_to(data: Any, fit: Fit, verb: str) -> Fit:
    """The fit, or its call on ``data`` if that is another table."""
    if not isinstance(fit, Fit):
        raise GlmpyError(f"As in R, the data comes first and the fit second: {verb}(data, fit).")
    fit.local(verb)
    if library(data) == "dask":
        raise GlmpyError(f"{verb} is not supported for a Dask table, since it would collect the rows.")
    try:
        scope_again(fit, {}, data)
    except GlmpyError:
        return update(fit, data=data)
    return fit


def _folds(size: int, K: Any) -> tuple[Index, int]:
    """R's folds: it takes the nearest K that gives folds of nearly equal size."""
    wanted = count(size if K is None else K, "K", 2, size)
    possible = np.unique(np.round(size / np.arange(1, size // 2 + 1)))[::-1]
    if (K := int(possible[np.argmin(np.abs(possible - wanted))])) != wanted:
        warn(f"K has been set to {K}, as R does, to give folds of nearly equal size.")
    return STREAM.without_replacement(K * -(-size // K), size) % K, K


def _learns(fit: Fit) -> bool:
    """Whether a fold's own knots, breaks or means would give other predictions than the whole data's."""
    terms, learnt = fit.schema.terms, set()
    for what, text in fit.encoding.known:
        if not what.startswith(("levels", "categories", "clock", "singles")):
            learnt.add(text)
    if terms.intercept and fit.call.penalty is None:  # these span the same space, whatever they learn
        inner = {node.text for outer in fit.encoding.spec.nodes.values() for arg in outer.args for node in arg.walk()}
        crossed = {label for term in terms.terms if len(term) > 1 for label in term}
        alone = (terms.variables[term[0]] for term in terms.terms if len(term) == 1)
        learnt -= (
            {n.text for n in alone if n.name in ("poly", "scale") and "center" not in n.keywords} - inner - crossed
        )
    return bool(learnt)


def _means(fit: Fit, blocks: list[Block], coef: Array) -> Array:
    return np.concatenate(list(on_threads(partial(means_at, fit.family, coef), blocks)), axis=-1)


def _training(fit: Fit, keep: Mask, relearn: bool) -> tuple[Problem, list[Block]]:
    """The problem of a training fold, and every row of the fit encoded as that fold would."""
    sample = fit.local("Cross-validation")
    if not relearn:
        return reweighted(fit.problem, keep[positive_rows(fit)]), sample.rows.blocks
    variables, constants = sample.variables(), fit.encoding.constants
    own = scope_of({key: take(value, np.flatnonzero(keep)) for key, value in variables.items()}, constants)
    try:
        fold = LocalSample.of(replace(fit.encoding.spec.pruned(), subset=None), fit.family, own)
        frame, blocks = fold.encoding.new_rows(scope_of(variables, constants))
    except GlmpyError as error:
        raise GlmpyError(f"A training fold cannot predict the rows left out of it: {error}") from None
    if frame.complete is not None:
        raise GlmpyError("Some rows fall outside the breaks that a training fold learnt. Give the breaks themselves.")
    return pose(fold, fit.family, fit.call.options), blocks


def _check_fold(fit: Fit, solution: Solution, keep: Mask) -> None:
    """Refuse a fold that cannot estimate all that the whole fit could."""
    if len(solution.triangle.kept) >= fit.rank:
        return
    frame = fit.local("Cross-validation").frame
    for label, variable in fit.schema.variables.items():
        if variable.levels:
            codes = variable.encode(frame.used(label), None)
            if len(absent := np.setdiff1d(codes, codes[keep])):
                raise GlmpyError(
                    f"The level {listing(variable.levels[i] for i in absent)} of {label} is missing from a "
                    "training fold, so its rows cannot be predicted. Merge rare levels, or leave those rows out."
                )
    lost = listing(fit.names[np.setdiff1d(fit.solution.triangle.kept, solution.triangle.kept)])
    raise GlmpyError(f"A training fold has too few rows to estimate {lost}. Simplify the model, or use more folds.")


def _predictions(fit: Fit, folds: Index, K: int) -> Iterator[tuple[Array, Solution | None]]:
    """For each fold, every row's prediction from the other folds."""
    if not _learns(fit):
        blocks = fit.local("cv_glm").rows.blocks
        for coef, solution in refits(fit, K, lambda which: (folds != which[:, None]) * 1.0, "Cross-validation"):
            yield _means(fit, blocks, coef), solution
        return
    with progress("Cross-validation", K) as advance:
        for k in range(K):
            problem, blocks = _training(fit, folds != k, relearn=True)
            solution = solve_again(fit, problem)
            yield _means(fit, blocks, solution.coef), solution
            advance()


def _by_leverage(fit: Fit) -> Array:
    """Both of leave-one-out's deltas for least squares, in closed form; NaN if a row has leverage 1."""
    sample, T, coef = fit.local("cv_glm"), fit.solution.triangle.whitener, fit.solution.coef
    size, inverse = sample.frame.count, T @ T.T

    def unweighted(block: Block) -> Any:
        X = block.X.packed()
        return X.against(block.y - block.predictor(coef)), X.gram(1.0)

    tilt, gram = sample.rows.reduce(unweighted)
    spread, axes = np.linalg.eigh(T.T @ gram.full() @ T)
    root = T @ axes * np.sqrt(np.maximum(spread, 0))

    def errors(rows: Influence) -> Array:
        X, left_out = rows.block.X.packed(), (rows.block.y - rows.block.predictor(coef)) / rows.rest
        pull = rows.weights * left_out  # without this row, the coefficients move by -inverse @ x * pull
        return np.array([left_out**2, (2 * pull * X.times(inverse @ tilt) + pull**2 * X.squared_norms(root)) / size])

    raw, excess = sample.collect(on_blocks(fit, errors)).mean(axis=1)
    return np.array([raw, raw - excess])


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """What `cv_glm` returns."""

    K: int
    delta: Array
    folds: pd.Series

    def __repr__(self) -> str:
        return f"{self.K}-fold cross-validation: delta = {self.delta[0]:.7g}, adjusted {self.delta[1]:.7g}"


def cv_glm(data: Any, fit: Fit, cost: Cost | None = None, K: int | None = None) -> CrossValidation:
    """Estimate the error of prediction by cross-validation, as R's ``cv.glm``.

    Under the same `set_seed` the folds are R's. Each fold learns its own knots and breaks.

    Parameters
    ----------
    data : table or None
        The fit's table. The rows that the fit left out stay out.
    fit : Model
    cost : callable, optional
        ``cost(y, predicted)`` of two arrays, on the scale of the response. By default the mean squared error.
    K : int, optional
        The number of folds. By default, leave one out.

    Returns
    -------
    CrossValidation
        ``delta`` holds the raw estimate, and one adjusted for the smaller training sets. ``folds`` gives
        each row's 0-based fold.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> cv_glm(cars, glm("mpg ~ wt", cars)).delta.round(2).tolist()
    [10.25, 10.22]
    """
    fit = _fit_to(data, fit, "cv_glm")
    check_finished(fit, "cv_glm")
    if not (cost is None or callable(cost)):
        raise GlmpyError("cost must be a function cost(y, predicted). Give the number of folds by name: K=10.")
    sample = fit.local("cv_glm")
    folds, K = _folds(sample.frame.count, K)
    labelled = pd.Series(folds, sample.frame.labels(sample.frame.rows))
    plain = fit.family.is_least_squares and fit.call.penalty is None and fit.solution.triangle.condition < 1e4
    if (
        cost is None
        and len(folds) == K
        and plain
        and not _learns(fit)
        and np.isfinite(delta := _by_leverage(fit)).all()
    ):
        return CrossValidation(K, delta, labelled)
    y, cost = sample.collect(lambda block: block.y), cost or _squared
    y.flags.writeable = False
    raw, adjustment, troubled = 0.0, float(cost(y, _means(fit, sample.rows.blocks, fit.solution.coef))), 0
    for k, (predicted, solution) in enumerate(_predictions(fit, folds, K)):
        out = folds == k
        if solution is not None:
            _check_fold(fit, solution, ~out)
            troubled += not solution.converged
        if share := np.count_nonzero(out) / len(y):
            raw += share * float(cost(y[out], predicted[out]))
            adjustment -= share * float(cost(y, predicted))
    if troubled:
        warn(f"{troubled} of {K} training folds have no finite optimum, so they predict extremes.", ConvergenceWarning)
    return CrossValidation(K, np.array([raw, raw + adjustment]), labelled)


@dataclass(frozen=True, eq=False)
class RidgePath:
    """What `cv_ridge` returns."""

    lam: float
    fit: Fit
    errors: pd.DataFrame
    path: pd.DataFrame

    def __repr__(self) -> str:
        return f"Ridge by cross-validation: lam = {self.lam:.4g}, error {self.errors['error'].min():.7g}"

    def plot(self, ax: Any = None) -> Any:
        """Draw the error and the coefficient path against the penalty, on two axes. Returns the figure."""
        return plot_ridge(self.errors, self.path, self.lam, ax)


def _grid(fit: Fit) -> Array:
    """From a penalty that flattens every slope to one that hardly touches any."""
    weigh, first = partial(weights_at, fit.family, fit.solution.weighted_at), int(fit.schema.terms.intercept)
    G = cross_product(fit.problem.rows, weigh).full()
    information = (G.diagonal() - first * G[0] ** 2 / G[0, 0])[first:]
    if not len(information := information[information > 1e-12 * G.diagonal()[first:]]):
        raise GlmpyError("The model has no slope for a ridge to shrink. Add a predictor that varies.")
    return np.geomspace(100 * information.sum(), 1e-4 * information.min(), 40)


def cv_ridge(data: Any, fit: Fit, lambdas: Any = None, cost: Cost | None = None, K: int = 10) -> RidgePath:
    """Choose a ridge penalty by cross-validation, with the same folds for every penalty.

    Parameters
    ----------
    data, cost, K
        As for `cv_glm`.
    fit : Model
        The model to penalise, with any penalty or none.
    lambdas : array, optional
        The penalties to try. By default, 40 that span the scales of the predictors.

    Returns
    -------
    RidgePath
        With the best ``lam`` and its ``fit``; ``errors``, the cross-validated ``error`` and its ``se`` for
        each penalty; ``path``, the coefficients for each; and ``plot()``.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> set_seed(1)
    >>> found = cv_ridge(cars, glm("mpg ~ .", cars), lambdas=[0.01, 10, 10000], K=8)
    >>> found.lam, found.path.shape
    (10.0, (3, 11))
    """
    fit = _fit_to(data, fit, "cv_ridge")
    if fit.call.kind == "glm_nb" or fit.solution.method == "firth":
        raise GlmpyError("cv_ridge takes a fit from lm or glm. For counts, use family=negative_binomial(theta).")
    fit = update(replace(fit, call=replace(fit.call, kind="glm")), penalty=ridge(1), method=None, maxit=None)
    grid = (
        _grid(fit) if lambdas is None else np.unique([number(x, "A penalty", -1e-300) for x in np.ravel(lambdas)])[::-1]
    )
    sample, intercept = fit.local("cv_ridge"), fit.schema.terms.intercept
    y, (folds, K) = (
        sample.collect(lambda block: block.y),
        _folds(sample.frame.count, min(count(K, "K", 2), sample.frame.count)),
    )

    def path(problem: Problem) -> Array:
        coefs: list[Any] = [None]
        for lam in grid:
            coefs.append(irls(replace(problem, ridge=ridge(lam).at(problem.width, intercept)), coefs[-1]).coef)
        return np.array(coefs[1:])

    shares, costs = np.bincount(folds, minlength=K) / len(y), np.zeros((K, len(grid)))
    with progress("Cross-validation", K) as advance:
        for k in np.flatnonzero(shares):
            problem, blocks = _training(fit, ~(out := folds == k), _learns(fit))
            costs[k] = [(cost or _squared)(y[out], _means(fit, blocks, coef)[out]) for coef in path(problem)]
            advance()
    error, index = shares @ costs, pd.Index(grid, name="lam")
    errors = pd.DataFrame({"error": error, "se": np.sqrt(shares @ (costs - error) ** 2 / (K - 1))}, index)
    best = float(errors["error"].idxmin())
    return RidgePath(best, update(fit, penalty=ridge(best)), errors, pd.DataFrame(path(fit.problem), index, fit.names))

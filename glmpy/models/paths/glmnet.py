"""The lasso, the ridge and the elastic net between them, along a path of penalties."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import Level, Numbers, Positive, Probability, Variables, Whole, as_floats, unchecked
from glmpy.arrays import Floats
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.engine.threads import serial_blas
from glmpy.errors import ConvergenceWarning, GlmpyError, listing, warn
from glmpy.fit.call import argument_texts, call_text
from glmpy.formula.formulas import is_formula
from glmpy.models.paths.data import Design, MatrixOrFormula, ResponseOrTable, SeriesData
from glmpy.models.paths.lasso_path import LassoPath, as_lambdas
from glmpy.models.paths.objective import Objective, has_ended, loss_of
from glmpy.models.paths.responses import PathFamily, PathFamilyLike, as_path_family
from glmpy.progress import progress
from glmpy.public import public
from glmpy.solvers.paths.active_set import NetOptimum
from glmpy.solvers.paths.rows import centred, unshifted

GAUSSIAN = as_path_family("gaussian")
LEAST_RATIOS = 1e-4, 1e-2  # the grid's last lambda over its first: for more rows than columns, and for fewer
LEAST_RATIO = 1e-6  # as in glmnet, whatever is asked for
MAX_LAMBDAS = 10_000

PenaltyFactors: TypeAlias = Annotated[ArrayLike | Mapping[str, float], unchecked]


@dataclass(frozen=True)
class NetSettings:
    """`glmnet`'s own arguments."""

    family: PathFamily = GAUSSIAN
    alpha: float = 1.0
    nlambda: int = 100
    lambda_min_ratio: float | None = None
    lambda_: ArrayLike | None = None
    standardize: bool = True
    intercept: bool = True
    thresh: float | None = None
    penalty_factor: PenaltyFactors | None = None

    def factors(self, design: Design) -> Floats:
        """Each column's penalty factor. As in glmnet, their mean is 1, with an infinite one counted as 1."""
        names = design.names[int(design.has_ones) :]
        given = self.penalty_factor
        if isinstance(given, Mapping) or (isinstance(given, pd.Series) and given.index.inferred_type == "string"):
            unknown = set(given.keys()) - set(names)
            if unknown:
                raise GlmpyError(f"penalty_factor names {listing(unknown)}, but the columns are {listing(names)}.")
            given = [given.get(name, 1.0) for name in names]
        factors = np.ones(len(names)) if given is None else as_floats(given, "penalty_factor")
        if factors.shape != (len(names),) or not (factors >= 0).all():
            raise GlmpyError(f"penalty_factor needs a number from 0 up for each of the {len(names)} columns.")
        total = np.where(np.isinf(factors), 1, factors).sum()
        factors = factors * len(names) / (total or 1)
        return np.append(0.0, factors) if design.has_ones else factors

    def grid(self, largest: float, is_wide: bool) -> Floats:
        """The lambdas, from the largest down."""
        if self.lambda_ is not None:
            return np.sort(as_lambdas(self.lambda_, "lambda_"))[::-1]
        if not largest:
            raise GlmpyError("No penalised column is related to the response at all, so give lambda_ yourself.")
        ratio = max(self.lambda_min_ratio or LEAST_RATIOS[is_wide], LEAST_RATIO)
        return largest * ratio ** np.linspace(0, 1, self.nlambda)


@contextmanager
def solving() -> Iterator[None]:
    """The conditions under which a path is solved."""
    try:
        with serial_blas, np.errstate(all="ignore"):
            yield
    except (FloatingPointError, np.linalg.LinAlgError):
        raise GlmpyError(
            "The path cannot be computed with these values. Rescale the columns and the weights."
        ) from None


def warn_of_separation(lambdas: list[float]) -> None:
    """Say that some lambdas have no optimum, if any have none."""
    if lambdas:
        warn(
            f"No finite optimum was found for {len(lambdas)} lambda(s), from {max(lambdas):.4g} down. Columns with no "
            "penalty may separate the classes, or a class may have no rows. Penalise them, or merge rare classes.",
            ConvergenceWarning,
        )


@dataclass(frozen=True, eq=False)
class _Solver:
    """Solves an objective whose columns were shifted, and gives the coefficients of the user's own."""

    objective: Objective
    shift: Floats
    size: int

    def check(self, lambda_: float) -> None:
        columns = np.count_nonzero(~self.objective.weights.is_held)
        if lambda_ == 0 and columns > self.size:
            raise GlmpyError("With more columns than rows, a lambda of 0 has no single solution. Use a positive one.")

    def reported(self, optimum: NetOptimum) -> Floats:
        coef = unshifted(optimum.coef, self.shift)
        if len(coef) > 1:  # only the differences between classes count where there is no penalty
            is_free = self.objective.factors == 0
            coef[:, is_free] -= coef[:, is_free].mean(axis=0)
        return coef

    def near(self, lambdas: Floats, coefs: Floats, lambda_: float, place: int) -> Floats:
        self.check(lambda_)
        with solving():
            optimum = self.objective.near(lambda_, lambdas[place], unshifted(coefs[place], -self.shift))
        warn_of_separation([] if optimum.converged else [lambda_])
        return self.reported(optimum)


@dataclass(frozen=True, eq=False)
class NetProblem:
    """A call of `glmnet`, posed. Its data's rows are centred."""

    settings: NetSettings
    arguments: RowArguments
    data: SeriesData
    objective: Objective
    shift: Floats

    @classmethod
    def of(cls, settings: NetSettings, arguments: RowArguments, x: Any, y: Any, env: Variables | None) -> "NetProblem":
        """Evaluate and check the data."""
        family, offset = settings.family, arguments.offset
        has_numbers = offset is not None and not isinstance(offset, str)
        response = y if is_formula(x) else family.as_in_a_formula(y)
        evaluated = replace(arguments, offset=None) if has_numbers else arguments
        data = SeriesData.of(x, response, family.rule, evaluated, env)
        encoding = data.sample.encoding
        width = len(data.design.names)
        predictors = family.predictors(encoding.response)
        intercept = settings.intercept and data.design.has_ones
        if predictors > 1 and encoding.spec.offsets:
            raise GlmpyError("A multinomial offset must be a matrix, with a column for each class.")
        if width == data.design.has_ones:
            raise GlmpyError("The formula has no predictor, so there is no path. Add one.")
        if not family.is_least_squares:
            data.local(f"The family {family!r}")
        if offset is not None and has_numbers:
            data = data.with_offset(offset, predictors)
        with solving():
            rows, shift = centred(data.rows, width, intercept)
            intercepts = family.intercepts(rows)
            start = np.zeros((predictors, width))
            if not np.isfinite(intercepts).all():
                raise GlmpyError(f"The response {encoding.response.label} is constant, or a class has no weight.")
            start[:, 0] = intercepts * intercept
            loss = loss_of(rows, family, start, data.sample.size)
            factors = settings.factors(data.design)
            objective = Objective(loss, family, settings.alpha, factors, settings.standardize, intercept)
            objective.check(encoding.response.label)
        return cls(settings, arguments, replace(data, rows=rows), objective, shift)

    def call(self, function: str, **others: str) -> str:
        """The call as R prints it."""
        return call_text(function, self.data.call_texts | others | argument_texts(self.settings, self.arguments))

    def solve(self) -> LassoPath:
        """Fit the whole path."""
        objective = self.objective
        settings = self.settings
        data = self.data
        solver = _Solver(objective, self.shift, data.sample.size)
        optima = []
        explained = []
        with solving():
            is_wide = data.sample.size < len(data.design.names) - data.design.has_ones
            lambdas = settings.grid(objective.largest_lambda, is_wide)
            solver.check(lambdas[-1])
            with progress("Path", len(lambdas)) as advance:
                for optimum in objective.path(lambdas):
                    optima.append(optimum)
                    explained.append(max(1 - optimum.deviance / objective.null.deviance, 0))
                    advance(1)
                    if settings.lambda_ is None and has_ended(settings.family, explained):
                        break
        warn_of_separation([lambda_ for lambda_, optimum in zip(lambdas, optima) if not optimum.converged])
        lambdas = lambdas[: len(optima)]
        coefs = np.array([solver.reported(optimum) for optimum in optima])
        return LassoPath(
            self.call("glmnet"),
            lambdas,
            np.array(explained),
            objective.null.deviance,
            data.sample.size,
            coefs,
            data.design,
            settings.family,
            settings.family.classes(data.sample.encoding.response),
            partial(solver.near, lambdas, coefs),
            partial(_refit, settings, self.arguments.without_dask_columns()),
        )


def _refit(settings: NetSettings, arguments: RowArguments, x: Any, y: Any) -> LassoPath:
    return NetProblem.of(settings, arguments, x, y, None).solve()


def pose(
    x: MatrixOrFormula, y: ResponseOrTable | None = None, env: Variables | None = None, **options: Any
) -> NetProblem:
    """The problem of `glmnet`'s checked arguments."""
    of_rows = {name: options.pop(name) for name in RowArguments.__dataclass_fields__ if name in options}
    options["family"] = as_path_family(options.get("family", GAUSSIAN))
    return NetProblem.of(NetSettings(**options), RowArguments(**of_rows), x, y, env)


FORMULA_ALIASES = {"formula": "x", "data": "y"}


@public(aliases=FORMULA_ALIASES | {"lambda": "lambda_"})
def glmnet(
    x: MatrixOrFormula,
    y: ResponseOrTable | None = None,
    family: PathFamilyLike = "gaussian",
    weights: RowValues | None = None,
    offset: RowValues | None = None,
    alpha: Probability = 1.0,
    nlambda: Annotated[int, Whole(1, MAX_LAMBDAS)] = 100,
    lambda_min_ratio: Level | None = None,
    lambda_: Numbers | None = None,
    standardize: bool = True,
    intercept: bool = True,
    thresh: Positive | None = None,
    *,
    penalty_factor: PenaltyFactors | None = None,
    subset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
) -> LassoPath:
    """Fit the lasso, the ridge or an elastic net for a whole path of penalties, with glmnet's meaning of lambda.

    Parameters
    ----------
    x, y : a matrix and a response, or a formula and a table
        A matrix has no column for the intercept. Beside one, the second of two binomial columns counts the
        successes, as in glmnet; in a formula the first does, as in `glm`.
    family : {"gaussian", "binomial", "poisson", "multinomial"}, or any family of `glm`
    weights, offset, subset, na_action, contrasts, env
        As for `lm`. A multinomial offset has a column for each class.
    alpha : float
        The lasso's share of the penalty: 1 for the lasso, 0 for the ridge.
    nlambda, lambda_min_ratio
        The length of the grid, and its last lambda over its first. The path ends early once the fit levels off.
    lambda_ : float or array, optional
        A grid of your own.
    standardize : bool
        Penalise the coefficients of columns with variance 1. They are always reported in the columns' own units.
    intercept : bool
    thresh : float, optional
        It changes nothing, since every solution is the optimum itself.
    penalty_factor : array or dict, optional
        A multiple of lambda for each column, or for some by name: 0 for no penalty, infinity to leave one out.

    Returns
    -------
    LassoPath
        With ``lambda_``, ``df``, ``dev_ratio``, ``a0`` and ``beta``. ``coef(fit, s)`` and
        ``predict(fit, newx, s, type)`` give a column for each lambda in ``s``, or a Series for a single one.
        An ``s`` off the grid is solved for. It has ``plot``, ``tidy`` and ``deviance`` too.

    Examples
    --------
    >>> fit = glmnet("mpg ~ wt + hp + drat", dataset("mtcars"))
    >>> coef(fit, s=2).round(3).to_dict()
    {'(Intercept)': 30.578, 'wt': -2.626, 'hp': -0.014, 'drat': 0.0}
    """
    settings = NetSettings(
        family=as_path_family(family),
        alpha=alpha,
        nlambda=nlambda,
        lambda_min_ratio=lambda_min_ratio,
        lambda_=lambda_,
        standardize=standardize,
        intercept=intercept,
        thresh=thresh,
        penalty_factor=penalty_factor,
    )
    return NetProblem.of(settings, RowArguments(weights, subset, offset, na_action, contrasts), x, y, env).solve()

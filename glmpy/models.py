"""`lm`, `glm` and `glm_nb`, and the class that binds the verbs as methods."""

from collections.abc import Mapping
from typing import Any

from glmpy.errors import GlmpyError
from glmpy.families.catalog import as_family, gaussian, negative_binomial
from glmpy.families.family import Family
from glmpy.fit import Call, Fit
from glmpy.fitting import checked, fit_call
from glmpy.formula.callers import caller_variables
from glmpy.formula.callers import name_of as name_in
from glmpy.formula.scope import Scope
from glmpy.formula.tables import Table, is_table
from glmpy.inference import (
    accessors,
    anova,
    influence,
    intervals,
    marginal,
    prediction,
    report,
    residuals,
    robust,
    summary,
    tidy,
)
from glmpy.plots import diagnostics, effects
from glmpy.printing.markup import preformatted
from glmpy.selection import evaluation, stepwise, update


class Model(Fit):
    """A fitted model, as `lm`, `glm` and `glm_nb` return it.

    A value is an attribute. A verb is a function of the fit, and also a method.

    Attributes
    ----------
    coef, se : Series
        NaN where a column is aliased.
    vcov : DataFrame
    fitted, linear_predictors, y, prior_weights : Series
        One value for each fitted row, with the data's index.
    deviance, null_deviance, aic, dispersion : float
    df_residual, df_null, rank, edf : number
        ``edf`` is the rank, or the effective degrees of freedom of a penalised fit.
    iter : int
    converged : bool
        True only at a finite optimum.
    separation : Series
        +1 or -1 for each coefficient that has no finite estimate.
    history : DataFrame
        The cost and the coefficients at each iteration.
    family, formula
    theta, theta_se : float
        For `glm_nb`.
    path : DataFrame
        For a model that `step` chose.

    Examples
    --------
    >>> fit = lm("mpg ~ wt", dataset("mtcars"))
    >>> isinstance(fit, Model), fit.nobs() == nobs(fit), fit.df_residual
    (True, True, 30)
    """

    def __repr__(self) -> str:
        return report.fit_text(self)

    def _repr_html_(self) -> str:
        return preformatted(repr(self))

    nobs = accessors.nobs
    sigma = accessors.sigma
    logLik = accessors.logLik
    AIC = accessors.AIC
    BIC = accessors.BIC
    extractAIC = accessors.extractAIC
    weights = accessors.weights
    model_frame = accessors.model_frame
    model_matrix = accessors.model_matrix
    predict = prediction.predict
    resid = residuals.resid
    residuals = residuals.residuals
    summary = summary.summary
    anova = anova.anova
    Anova = marginal.Anova
    drop1 = marginal.drop1
    add1 = marginal.add1
    confint = intervals.confint
    confint_default = intervals.confint_default
    coeftest = robust.coeftest
    vcovHC = robust.vcovHC
    vcovCL = robust.vcovCL
    hatvalues = influence.hatvalues
    hat_matrix = influence.hat_matrix
    rstandard = influence.rstandard
    rstudent = influence.rstudent
    cooks_distance = influence.cooks_distance
    dffits = influence.dffits
    dfbetas = influence.dfbetas
    vif = influence.vif
    glance = tidy.glance
    augment = tidy.augment
    tidy = tidy.tidy
    plot = diagnostics.plot
    plot_fit = effects.plot_fit
    plot_coef = effects.plot_coef
    update = update.update
    step = stepwise.step
    stepAIC = stepwise.stepAIC
    prediction_error = evaluation.prediction_error
    confusion_matrix = evaluation.confusion_matrix
    roc = evaluation.roc


def _fit(kind: str, formula: str, data: Any, family: Family, env: Any, **options: Any) -> Model:
    variables = caller_variables(env)
    call = Call(kind, formula, family, checked(options), name_in(data, variables))
    return fit_call(Model, call, Scope(None if data is None else Table.snapshot(data), variables))


def lm(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> Model:
    """Fit a linear model by least squares.

    Parameters
    ----------
    formula : str
        R's formula. Names resolve in ``data``, then in the caller's scope, and are captured now.
    data : pandas, polars, Arrow or Dask table, or dict of columns, optional
    weights, offset, subset : str, array or Series, optional
        An R expression such as ``"Year < 2005"``, an array, or a Series that is matched by label.
        ``subset`` also takes 0-based positions, which may repeat.
    na_action : {"omit", "exclude", "fail"}
        Both of the first two drop incomplete rows; ``"exclude"`` gives them NaN in per-row results.
    contrasts : dict, optional
        For each factor, a name such as ``"contr.sum"``, or a matrix with a row for each level.
    env : dict, optional
        Variables and functions to use in place of the caller's scope.

    Returns
    -------
    Model

    Examples
    --------
    >>> lm("mpg ~ wt + hp", dataset("mtcars"))
    <BLANKLINE>
    Call:
    lm(formula = mpg ~ wt + hp, data = data)
    <BLANKLINE>
    Coefficients:
    (Intercept)           wt           hp
       37.22727     -3.87783     -0.03177
    """
    rows = {"subset": subset, "weights": weights, "offset": offset, "na_action": na_action}
    return _fit("lm", formula, data, gaussian(), env, **rows, contrasts=contrasts)


def glm(
    formula: str,
    data: Any = None,
    family: Any = "gaussian",
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    start: Any = None,
    epsilon: float | None = None,
    maxit: int | None = None,
    control: Mapping[str, Any] | None = None,
    method: Any = "irls",
    penalty: Any = None,
    prior: Any = None,
    seed: int | None = None,
) -> Model:
    """Fit a generalised linear model.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lm`. Unlike in R, ``data`` comes second.
    family : str, function or family
        ``"binomial"``, ``binomial`` or ``binomial(link="probit")``.
    start : array, optional
        Starting coefficients. IRLS never needs them.
    epsilon : float, optional
        The relative change in deviance at which to stop; 1e-8 for IRLS, as in R.
    maxit : int, optional
        The most iterations. For IRLS, a value below R's 25 is a hard stop; otherwise a guarded search
        takes over wherever R's iteration fails.
    control : dict, optional
        ``epsilon`` and ``maxit``, as R groups them.
    method : {"irls", "gd", "sgd", "firth"}, or `gd` or `sgd` with settings
    penalty : `ridge`, optional
    prior : `normal_prior`, optional
    seed : int, optional
        For the shuffling of `sgd`.

    Returns
    -------
    Model

    Examples
    --------
    >>> fit = glm("am ~ wt + hp", dataset("mtcars"), family="binomial")
    >>> fit.coef.round(3).to_dict()
    {'(Intercept)': 18.866, 'wt': -8.083, 'hp': 0.036}
    """
    if is_table(family) or hasattr(family, "columns"):
        raise GlmpyError("Unlike in R, the data comes second: glm(formula, data, family).")
    rows = {"weights": weights, "subset": subset, "offset": offset, "na_action": na_action}
    search = {"start": start, "epsilon": epsilon, "maxit": maxit, "control": control, "method": method}
    rest = {"penalty": penalty, "prior": prior, "seed": seed, "contrasts": contrasts}
    return _fit("glm", formula, data, as_family(family), env, **rows, **search, **rest)


def glm_nb(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: str = "omit",
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    link: str = "log",
) -> Model:
    """Fit a negative binomial model and estimate its shape ``theta``, as MASS's ``glm.nb``.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lm`.
    link : {"log", "sqrt", "identity"}

    Returns
    -------
    Model

    Examples
    --------
    >>> round(glm_nb("breaks ~ wool + tension", dataset("warpbreaks")).theta, 2)
    9.94
    """
    rows = {"weights": weights, "subset": subset, "offset": offset, "na_action": na_action}
    return _fit("glm_nb", formula, data, negative_binomial(1, link), env, **rows, contrasts=contrasts)

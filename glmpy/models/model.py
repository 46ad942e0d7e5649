"""The class that binds the verbs as methods."""

import pandas as pd

from glmpy.effects import averages, hypotheses, means, nested
from glmpy.fit.fitted import Fitted, Shape
from glmpy.formula.fits import FitSource
from glmpy.inference import (
    accessors,
    anova,
    augment,
    clusters,
    coeftest,
    collinearity,
    designs,
    influence,
    intervals,
    prediction,
    residuals,
    robust,
    simulation,
    summary,
    term_tests,
    tidy,
)
from glmpy.plots import coefficients, curves, diagnostics, rootogram, terms
from glmpy.selection import evaluation, stepwise, update


class Model(Fitted[Shape], FitSource):
    """A fitted model of any kind. It cannot be changed.

    A value is an attribute. A verb is a function of the fit, and also a method.

    Attributes
    ----------
    coef, se : Series
        NaN where a column is aliased. For `multinom`, a table with a row for each class but the first.
    coefficients, fitted_values
        R's other names for ``coef`` and ``fitted``.
    vcov : DataFrame
    fitted, linear_predictors, y, prior_weights : Series
        One value for each fitted row, with the data's index. For `multinom`, a table with a column for each class.
    deviance, null_deviance, aic, dispersion : float
    df_residual, df_null, rank, edf : number
        ``edf`` is the rank, or the effective degrees of freedom of a penalised fit.
    iter : int
    converged : bool
        True only at a finite optimum.
    separation : Series
        +1 or -1 for each coefficient that has no finite estimate.
    call, formula : str
    path : DataFrame
        For a model that `step` chose.
    family, history
        For `lm`, `glm` and `glm_nb`. The history has the cost and the coefficients at each iteration.
    theta, theta_se : float
        For `glm_nb`. `zeroinfl` and `hurdle` have ``theta``.
    zeta : Series
        For `polr`.

    Examples
    --------
    >>> fit = lm("mpg ~ wt", dataset("mtcars"))
    >>> isinstance(fit, Model), fit.nobs() == nobs(fit), fit.df_residual
    (True, True, 30)
    """

    def _per_row(self, verb: str, type: str | None) -> pd.Series | pd.DataFrame:
        if verb == "fitted":
            return self.fitted
        return getattr(self, verb)(**({} if type is None else {"type": type}))

    nobs = accessors.nobs
    sigma = accessors.sigma
    logLik = accessors.logLik
    AIC = accessors.AIC
    BIC = accessors.BIC
    extractAIC = accessors.extractAIC
    weights = accessors.weights
    model_frame = designs.model_frame
    model_matrix = designs.model_matrix
    predict = prediction.predict
    resid = residuals.resid
    residuals = residuals.residuals
    summary = summary.summary
    anova = anova.anova
    Anova = term_tests.Anova
    drop1 = term_tests.drop1
    add1 = term_tests.add1
    confint = intervals.confint
    confint_default = intervals.confint_default
    coeftest = coeftest.coeftest
    linearHypothesis = hypotheses.linearHypothesis
    deltaMethod = hypotheses.deltaMethod
    lrtest = nested.lrtest
    waldtest = nested.waldtest
    emmeans = means.emmeans
    avg_predictions = averages.avg_predictions
    avg_comparisons = averages.avg_comparisons
    avg_slopes = averages.avg_slopes
    vcovHC = robust.vcovHC
    vcovCL = clusters.vcovCL
    hatvalues = influence.hatvalues
    hat_matrix = influence.hat_matrix
    rstandard = influence.rstandard
    rstudent = influence.rstudent
    cooks_distance = influence.cooks_distance
    dffits = influence.dffits
    dfbetas = influence.dfbetas
    vif = collinearity.vif
    glance = tidy.glance
    tidy = tidy.tidy
    augment = augment.augment
    plot = diagnostics.plot
    plot_fit = curves.plot_fit
    plot_coef = coefficients.plot_coef
    rootogram = rootogram.rootogram
    termplot = terms.termplot
    simulate = simulation.simulate
    update = update.update
    step = stepwise.step
    stepAIC = stepwise.stepAIC
    prediction_error = evaluation.prediction_error
    confusion_matrix = evaluation.confusion_matrix
    roc = evaluation.roc

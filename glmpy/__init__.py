"""R's regression workflow in Python: R's formulas, numbers and printed summaries."""

from glmpy.distributions import pchisq, pf, plogis, pnorm, pt, qchisq, qf, qlogis, qnorm, qt
from glmpy.errors import ConvergenceWarning, GlmpyError, GlmpyWarning, SeparationWarning
from glmpy.families.catalog import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    negative_binomial,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
)
from glmpy.families.links import power
from glmpy.inference.accessors import (
    AIC,
    BIC,
    coef,
    deviance,
    df_residual,
    extractAIC,
    fitted,
    logLik,
    model_frame,
    model_matrix,
    nobs,
    sigma,
    vcov,
    weights,
)
from glmpy.inference.prediction import predict
from glmpy.inference.residuals import resid, residuals
from glmpy.inference.summary import summary
from glmpy.io.datasets import dataset
from glmpy.models import Model, glm, glm_nb, lm
from glmpy.solvers.gradient import gd, sgd
from glmpy.solvers.penalty import normal_prior, ridge

__all__ = [
    "AIC",
    "BIC",
    "ConvergenceWarning",
    "Gamma",
    "GlmpyError",
    "GlmpyWarning",
    "Model",
    "SeparationWarning",
    "binomial",
    "coef",
    "dataset",
    "deviance",
    "df_residual",
    "extractAIC",
    "fitted",
    "gaussian",
    "gd",
    "glm",
    "glm_nb",
    "inverse_gaussian",
    "lm",
    "logLik",
    "model_frame",
    "model_matrix",
    "negative_binomial",
    "nobs",
    "normal_prior",
    "pchisq",
    "pf",
    "plogis",
    "pnorm",
    "poisson",
    "power",
    "predict",
    "pt",
    "qchisq",
    "qf",
    "qlogis",
    "qnorm",
    "qt",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "resid",
    "residuals",
    "ridge",
    "sgd",
    "sigma",
    "summary",
    "vcov",
    "weights",
]

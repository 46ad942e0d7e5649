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
from glmpy.inference.anova import anova
from glmpy.inference.comparison import regression_table
from glmpy.inference.influence import cooks_distance, dfbetas, dffits, hat_matrix, hatvalues, rstandard, rstudent, vif
from glmpy.inference.intervals import confint, confint_default
from glmpy.inference.marginal import Anova, add1, drop1
from glmpy.inference.prediction import predict
from glmpy.inference.residuals import resid, residuals
from glmpy.inference.robust import coeftest, vcovCL, vcovHC
from glmpy.inference.summary import summary
from glmpy.inference.tidy import augment, glance, tidy
from glmpy.io.datasets import dataset
from glmpy.io.files import read_data
from glmpy.models import Model, glm, glm_nb, lm
from glmpy.plots.diagnostics import plot
from glmpy.plots.effects import plot_coef, plot_fit
from glmpy.selection.bootstrap import boot, boot_ci
from glmpy.selection.cross_validation import cv_glm, cv_ridge
from glmpy.selection.evaluation import confusion_matrix, prediction_error, roc, train_test_split
from glmpy.selection.random import rbinom, rnorm, runif, sample, set_seed
from glmpy.selection.stepwise import step, stepAIC
from glmpy.selection.update import update
from glmpy.solvers.gradient import gd, sgd
from glmpy.solvers.penalty import normal_prior, ridge

__all__ = [
    "AIC",
    "BIC",
    "Anova",
    "ConvergenceWarning",
    "Gamma",
    "GlmpyError",
    "GlmpyWarning",
    "Model",
    "SeparationWarning",
    "add1",
    "anova",
    "augment",
    "binomial",
    "boot",
    "boot_ci",
    "coef",
    "coeftest",
    "confint",
    "confint_default",
    "confusion_matrix",
    "cooks_distance",
    "cv_glm",
    "cv_ridge",
    "dataset",
    "deviance",
    "df_residual",
    "dfbetas",
    "dffits",
    "drop1",
    "extractAIC",
    "fitted",
    "gaussian",
    "gd",
    "glance",
    "glm",
    "glm_nb",
    "hat_matrix",
    "hatvalues",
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
    "plot",
    "plot_coef",
    "plot_fit",
    "pnorm",
    "poisson",
    "power",
    "predict",
    "prediction_error",
    "pt",
    "qchisq",
    "qf",
    "qlogis",
    "qnorm",
    "qt",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "rbinom",
    "read_data",
    "regression_table",
    "resid",
    "residuals",
    "ridge",
    "rnorm",
    "roc",
    "rstandard",
    "rstudent",
    "runif",
    "sample",
    "set_seed",
    "sgd",
    "sigma",
    "step",
    "stepAIC",
    "summary",
    "tidy",
    "train_test_split",
    "update",
    "vcov",
    "vcovCL",
    "vcovHC",
    "vif",
    "weights",
]

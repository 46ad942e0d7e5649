"""R's regression workflow in Python: R's formulas, numbers and printed summaries."""

from glmpy.classical.distributions import pchisq, pf, plogis, pnorm, pt, qchisq, qf, qlogis, qnorm, qt
from glmpy.classical.random import rbinom, rnorm, runif, sample, set_seed
from glmpy.errors import ConvergenceWarning, GlmpyError, GlmpyWarning, SeparationWarning
from glmpy.families.binomial import binomial, quasibinomial
from glmpy.families.gamma import Gamma
from glmpy.families.gaussian import gaussian
from glmpy.families.inverse_gaussian import inverse_gaussian
from glmpy.families.links import power
from glmpy.families.negative_binomial import negative_binomial
from glmpy.families.poisson import poisson, quasipoisson
from glmpy.families.quasi import quasi
from glmpy.inference.accessors import (
    AIC,
    BIC,
    coef,
    deviance,
    df_residual,
    extractAIC,
    fitted,
    logLik,
    nobs,
    sigma,
    vcov,
    weights,
)
from glmpy.inference.anova import anova
from glmpy.inference.augment import augment
from glmpy.inference.clusters import vcovCL
from glmpy.inference.collinearity import vif
from glmpy.inference.designs import model_frame, model_matrix
from glmpy.inference.influence import cooks_distance, dfbetas, dffits, hat_matrix, hatvalues, rstandard, rstudent
from glmpy.inference.intervals import confint, confint_default
from glmpy.inference.prediction import predict
from glmpy.inference.regression_table import regression_table
from glmpy.inference.residuals import resid, residuals
from glmpy.inference.robust import coeftest, vcovHC
from glmpy.inference.summary import summary
from glmpy.inference.term_tests import Anova, add1, drop1
from glmpy.inference.tidy import glance, tidy
from glmpy.io.datasets import dataset
from glmpy.io.files import read_data
from glmpy.models.generalised.methods import gd, sgd
from glmpy.models.generalised.penalties import normal_prior, ridge
from glmpy.models.glm import glm
from glmpy.models.glm_nb import glm_nb
from glmpy.models.lm import lm
from glmpy.models.model import Model
from glmpy.models.multinomial import multinom
from glmpy.models.ridge_path import cv_ridge
from glmpy.plots.coefficients import plot_coef
from glmpy.plots.curves import plot_fit
from glmpy.plots.diagnostics import plot
from glmpy.selection.bootstrap import boot
from glmpy.selection.bootstrap_intervals import boot_ci
from glmpy.selection.cross_validation import cv_glm
from glmpy.selection.evaluation import confusion_matrix, prediction_error, roc
from glmpy.selection.splitting import train_test_split
from glmpy.selection.stepwise import step, stepAIC
from glmpy.selection.update import update

__version__ = "0.2.0"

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
    "multinom",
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

# Every public name. Editors read this file, and so does __init__.py.

from .classical.contrasts import contr_helmert, contr_poly, contr_sum, contr_treatment, contrasts
from .classical.correlation import cor_test
from .classical.distributions import (
    dbeta,
    dbinom,
    dchisq,
    dexp,
    dgamma,
    dlnorm,
    dlogis,
    dnbinom,
    dnorm,
    dpois,
    dt,
    dunif,
    pbeta,
    pbinom,
    pchisq,
    pexp,
    pf,
    pgamma,
    plnorm,
    plogis,
    pnbinom,
    pnorm,
    ppois,
    pt,
    punif,
    qbeta,
    qbinom,
    qchisq,
    qexp,
    qf,
    qgamma,
    qlnorm,
    qlogis,
    qnbinom,
    qnorm,
    qpois,
    qt,
    qunif,
    rbeta,
    rbinom,
    rchisq,
    rexp,
    rf,
    rgamma,
    rlnorm,
    rlogis,
    rnbinom,
    rnorm,
    rpois,
    rt,
    runif,
)
from .classical.distributions import df as df
from .classical.independence import chisq_test, fisher_test
from .classical.means import shapiro_test, t_test
from .classical.multiplicity import p_adjust
from .classical.multivariate import mvrnorm
from .classical.random import sample, set_seed
from .classical.tables import addmargins, prop_table, xtabs
from .effects.averages import avg_comparisons, avg_predictions, avg_slopes
from .effects.contrasts import contrast, pairs
from .effects.hypotheses import deltaMethod, linearHypothesis
from .effects.means import emmeans
from .effects.nested import lrtest, waldtest
from .errors import ConvergenceWarning, GlmpyError, GlmpyWarning, SeparationWarning
from .families.binomial import binomial, quasibinomial
from .families.gamma import Gamma
from .families.gaussian import gaussian
from .families.inverse_gaussian import inverse_gaussian
from .families.links import power
from .families.negative_binomial import negative_binomial
from .families.poisson import poisson, quasipoisson
from .families.quasi import quasi
from .families.tweedie import tweedie
from .inference.accessors import (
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
from .inference.anova import anova
from .inference.augment import augment
from .inference.clusters import vcovCL
from .inference.coeftest import coeftest
from .inference.collinearity import vif
from .inference.designs import model_frame, model_matrix
from .inference.influence import cooks_distance, dfbetas, dffits, hat_matrix, hatvalues, rstandard, rstudent
from .inference.intervals import confint, confint_default
from .inference.prediction import predict
from .inference.regression_table import regression_table
from .inference.residuals import resid, residuals
from .inference.robust import vcovHC
from .inference.simulation import simulate
from .inference.summary import summary
from .inference.term_tests import Anova, add1, drop1
from .inference.tidy import glance, tidy
from .io.datasets import dataset
from .io.files import read_data
from .models.aov import TukeyHSD, aov
from .models.assumptions import brant, dispersiontest
from .models.generalised.methods import gd, sgd
from .models.generalised.penalties import normal_prior, ridge
from .models.glm import glm
from .models.glm_nb import glm_nb
from .models.linear_checks import boxcox, bptest, dwtest
from .models.lm import lm
from .models.mixed.lmer import glmer, lmer
from .models.mixed.model import VarCorr, fixef, isSingular, ranef
from .models.model import Model
from .models.multinomial import multinom
from .models.ordinal import polr
from .models.paths.cv_glmnet import cv_glmnet
from .models.paths.cv_ridge import cv_ridge
from .models.paths.glmnet import glmnet
from .models.paths.regsubsets import regsubsets
from .models.two_part import hurdle, zeroinfl
from .plots.coefficients import plot_coef
from .plots.curves import plot_fit
from .plots.diagnostics import plot
from .plots.rootogram import rootogram
from .plots.samples import halfnorm, interaction_plot, qqnorm
from .plots.terms import termplot
from .saving.files import load_model, save_model
from .selection.bootstrap import boot
from .selection.bootstrap_intervals import boot_ci
from .selection.cross_validation import cv_glm
from .selection.evaluation import confusion_matrix, prediction_error, roc
from .selection.splitting import train_test_split
from .selection.stepwise import step, stepAIC
from .selection.update import update

__version__: str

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
    "TukeyHSD",
    "VarCorr",
    "add1",
    "addmargins",
    "anova",
    "aov",
    "augment",
    "avg_comparisons",
    "avg_predictions",
    "avg_slopes",
    "binomial",
    "boot",
    "boot_ci",
    "boxcox",
    "bptest",
    "brant",
    "chisq_test",
    "coef",
    "coeftest",
    "confint",
    "confint_default",
    "confusion_matrix",
    "contr_helmert",
    "contr_poly",
    "contr_sum",
    "contr_treatment",
    "contrast",
    "contrasts",
    "cooks_distance",
    "cor_test",
    "cv_glm",
    "cv_glmnet",
    "cv_ridge",
    "dataset",
    "dbeta",
    "dbinom",
    "dchisq",
    "deltaMethod",
    "deviance",
    "dexp",
    "df_residual",
    "dfbetas",
    "dffits",
    "dgamma",
    "dispersiontest",
    "dlnorm",
    "dlogis",
    "dnbinom",
    "dnorm",
    "dpois",
    "drop1",
    "dt",
    "dunif",
    "dwtest",
    "emmeans",
    "extractAIC",
    "fisher_test",
    "fitted",
    "fixef",
    "gaussian",
    "gd",
    "glance",
    "glm",
    "glm_nb",
    "glmer",
    "glmnet",
    "halfnorm",
    "hat_matrix",
    "hatvalues",
    "hurdle",
    "interaction_plot",
    "inverse_gaussian",
    "isSingular",
    "linearHypothesis",
    "lm",
    "lmer",
    "load_model",
    "logLik",
    "lrtest",
    "model_frame",
    "model_matrix",
    "multinom",
    "mvrnorm",
    "negative_binomial",
    "nobs",
    "normal_prior",
    "p_adjust",
    "pairs",
    "pbeta",
    "pbinom",
    "pchisq",
    "pexp",
    "pf",
    "pgamma",
    "plnorm",
    "plogis",
    "plot",
    "plot_coef",
    "plot_fit",
    "pnbinom",
    "pnorm",
    "poisson",
    "polr",
    "power",
    "ppois",
    "predict",
    "prediction_error",
    "prop_table",
    "pt",
    "punif",
    "qbeta",
    "qbinom",
    "qchisq",
    "qexp",
    "qf",
    "qgamma",
    "qlnorm",
    "qlogis",
    "qnbinom",
    "qnorm",
    "qpois",
    "qqnorm",
    "qt",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "qunif",
    "ranef",
    "rbeta",
    "rbinom",
    "rchisq",
    "read_data",
    "regression_table",
    "regsubsets",
    "resid",
    "residuals",
    "rexp",
    "rf",
    "rgamma",
    "ridge",
    "rlnorm",
    "rlogis",
    "rnbinom",
    "rnorm",
    "roc",
    "rootogram",
    "rpois",
    "rstandard",
    "rstudent",
    "rt",
    "runif",
    "sample",
    "save_model",
    "set_seed",
    "sgd",
    "shapiro_test",
    "sigma",
    "simulate",
    "step",
    "stepAIC",
    "summary",
    "t_test",
    "termplot",
    "tidy",
    "train_test_split",
    "tweedie",
    "update",
    "vcov",
    "vcovCL",
    "vcovHC",
    "vif",
    "waldtest",
    "weights",
    "xtabs",
    "zeroinfl",
]

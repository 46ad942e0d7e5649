"""What a saved file can hold: each kind of record by its name in the file, with its fields there.

These names are format 1. A class may be renamed or moved freely. A change to its fields needs a default, or a step
in reading that gives old files the new form.
"""

from typing import Any, NamedTuple

from glmpy.design.encoding import Encoding, RowCounts
from glmpy.design.frame import Specification
from glmpy.design.groups import Grouping, RandomDesign
from glmpy.design.reference import Axis, Reference
from glmpy.design.row_arguments import RowArguments
from glmpy.design.saved import SavedSample
from glmpy.design.schema import CodedTerm, Schema
from glmpy.design.variables import Variable
from glmpy.engine.inverse import Inverse
from glmpy.engine.parameters import Parameters
from glmpy.families import (
    binomial,
    gamma,
    gaussian,
    inverse_gaussian,
    links,
    negative_binomial,
    poisson,
    quasi,
    tweedie,
)
from glmpy.fit.call import Call
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import Estimates
from glmpy.formula.evaluate import Categories
from glmpy.formula.syntax import Node
from glmpy.formula.terms import RandomTerm, Terms
from glmpy.formula.values import Contrast, Factor, Identifiers, Logical, Matrix, Time
from glmpy.models import aov, glm, glm_nb, lm, multinomial, ordinal, two_part
from glmpy.models.generalised.methods import BatchDescent, StochasticDescent
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.generalised.penalties import NormalPrior, RidgePenalty
from glmpy.models.generalised.response import FamilyResponse
from glmpy.models.likelihoods.cumulative import CumulativeLikelihood, Loglog
from glmpy.models.likelihoods.softmax import SoftmaxLikelihood
from glmpy.models.likelihoods.zeros import HurdleLikelihood, ZeroInflatedLikelihood
from glmpy.models.mixed import lmer
from glmpy.models.mixed.components import Component
from glmpy.models.mixed.model import MixedModel
from glmpy.models.model import Model
from glmpy.models.paths.cv_glmnet import ValidatedPath
from glmpy.models.paths.cv_ridge import RidgePath
from glmpy.models.paths.data import Design
from glmpy.models.paths.lasso_path import LassoPath
from glmpy.models.paths.responses import EveryClass, GlmFamily, Multinomial
from glmpy.models.paths.subsets import Subsets
from glmpy.solvers.mixed.satterthwaite import Satterthwaite


class Record(NamedTuple):
    """A class, and the fields that are saved. The file spells a private one without its underscore."""

    cls: type[Any]
    fields: str = ""


class FitKind(NamedTuple):
    """A fit, whose ``saved`` names its fields, and the class in which the user holds it."""

    cls: type[Fit]
    holder: type[Model[Any]]


FITS = {
    "lm": FitKind(lm.LinearFit, FamilyModel),
    "aov": FitKind(aov.AovFit, FamilyModel),
    "glm": FitKind(glm.GlmFit, FamilyModel),
    "glm by Firth's method": FitKind(glm.FirthGlmFit, FamilyModel),
    "penalised glm": FitKind(glm.ShrunkGlmFit, FamilyModel),
    "glm_nb": FitKind(glm_nb.NegativeBinomialFit, glm_nb.NegativeBinomialModel),
    "multinom": FitKind(multinomial.MultinomialFit, Model),
    "polr": FitKind(ordinal.OrdinalFit, ordinal.OrdinalModel),
    "zeroinfl": FitKind(two_part.ZeroInflatedFit, two_part.TwoPartModel),
    "hurdle": FitKind(two_part.HurdleFit, two_part.TwoPartModel),
    "lmer": FitKind(lmer.LinearMixedFit, MixedModel),
    "glmer": FitKind(lmer.GeneralisedMixedFit, MixedModel),
}

SERIES = {
    "glmnet": Record(LassoPath, "call lambda_ dev_ratio nulldev _size _coefs _design _family _classes"),
    "cv_glmnet": Record(ValidatedPath, "call glmnet_fit name cvm cvsd index"),
    "cv_ridge": Record(RidgePath, "lam fit errors path"),
    "regsubsets": Record(Subsets, "call design method nbest forced members coefs rss null_rss error_variance size"),
}

_ITERATION = "start epsilon maxit control"
_DESCENT = "learning_rate standardize batch_size shuffle"
_CALLS = {
    "call": Record(Call, "estimator formula rows data_name"),
    "row arguments": Record(RowArguments, "weights subset offset na_action contrasts"),
    "lm arguments": Record(lm.LinearEstimator),
    "aov arguments": Record(aov.AovEstimator),
    "glm arguments": Record(glm.GlmEstimator, f"family method penalty prior seed {_ITERATION}"),
    "glm_nb arguments": Record(glm_nb.NegativeBinomialEstimator, f"init_theta link {_ITERATION}"),
    "multinom arguments": Record(multinomial.MultinomialEstimator, "maxit Hess trace"),
    "polr arguments": Record(ordinal.OrdinalEstimator, "Hess method maxit"),
    "zeroinfl arguments": Record(two_part.ZeroInflatedEstimator, "dist link maxit"),
    "hurdle arguments": Record(two_part.HurdleEstimator, "dist link maxit"),
    "lmer arguments": Record(lmer.LmerEstimator, "REML"),
    "glmer arguments": Record(lmer.GlmerEstimator, "family nAGQ"),
    "gd": Record(BatchDescent, _DESCENT),
    "sgd": Record(StochasticDescent, _DESCENT),
    "ridge": Record(RidgePenalty, "lam"),
    "normal_prior": Record(NormalPrior, "variance mean dispersion"),
}

_DISTRIBUTIONS = {
    "gaussian": Record(gaussian.Gaussian, "link"),
    "binomial": Record(binomial.Binomial, "link"),
    "quasibinomial": Record(binomial.QuasiBinomial, "link"),
    "poisson": Record(poisson.Poisson, "link"),
    "quasipoisson": Record(poisson.QuasiPoisson, "link"),
    "Gamma": Record(gamma.GammaFamily, "link"),
    "inverse_gaussian": Record(inverse_gaussian.InverseGaussian, "link"),
    "negative_binomial": Record(negative_binomial.NegativeBinomial, "link theta"),
    "quasi": Record(quasi.Quasi, "link variance_name"),
    "tweedie": Record(tweedie.Tweedie, "link var_power"),
    "power link": Record(links.Power, "name exponent"),
    "log link": Record(links.Log, "name"),
    "logit link": Record(links.Logit, "name"),
    "probit link": Record(links.Probit, "name"),
    "cauchit link": Record(links.Cauchit, "name"),
    "cloglog link": Record(links.Cloglog, "name"),
    "loglog link": Record(Loglog, "name"),
    "softmax": Record(SoftmaxLikelihood, "has_baseline"),
    "cumulative": Record(CumulativeLikelihood, "link is_anchored"),
    "zero-inflated counts": Record(ZeroInflatedLikelihood, "dist link"),
    "hurdle counts": Record(HurdleLikelihood, "dist link"),
    "path family": Record(GlmFamily, "family is_named"),
    "multinomial path family": Record(Multinomial),
    "family response": Record(FamilyResponse, "family"),
    "classes response": Record(multinomial.ClassesResponse),
    "every class response": Record(EveryClass),
    "ordered response": Record(ordinal.OrderedResponse),
    "count response": Record(two_part.CountResponse),
}

_DESIGNS = {
    "sample": Record(SavedSample, "encoding captured columns examples means largest sums reference"),
    "path design": Record(Design, "names has_ones encoding has_own_names offsets"),
    "encoding": Record(Encoding, "spec schema response rule known constants owners units counts random left_out"),
    "specification": Record(Specification, "terms weights offset na_action contrasts"),
    "terms": Record(Terms, "response variables terms intercept offsets parts bars random fixed_effects"),
    "random term": Record(RandomTerm, "effects grouping text"),
    "syntax": Record(Node, "kind text name number operators args keywords"),
    "schema": Record(Schema, "terms variables layout size"),
    "coded term": Record(CodedTerm, "labels in_full"),
    "variable": Record(Variable, "label kind names levels contrast originals ordered"),
    "contrast": Record(Contrast, "kind base rows names how_many scores"),
    "row counts": Record(RowCounts, "weighted weightless omitted"),
    "random design": Record(RandomDesign, "groupings terms schemas factors"),
    "grouping": Record(Grouping, "variables levels cells"),
    "reference": Record(Reference, "axes mean_offset counts"),
    "axis": Record(Axis, "name values labels"),
    "categories": Record(Categories, "levels ordered originals"),
    "factor": Record(Factor, "codes levels text ordered contrast originals"),
    "logical": Record(Logical, "values"),
    "identifiers": Record(Identifiers, "values exact"),
    "matrix": Record(Matrix, "values names"),
    "time": Record(Time, "seconds clock unit duration"),
}

_ESTIMATES = {
    "estimates": Record(
        Estimates, "names values parameters inverse dispersion df aliased null runs_off is_finished condition"
    ),
    "parameters": Record(Parameters, "predictor column predictors width"),
    "inverse": Record(Inverse, "added diagonal removed"),
    "component": Record(Component, "group names root"),
    "satterthwaite": Record(Satterthwaite, "root changes"),
}

RECORDS = SERIES | _CALLS | _DISTRIBUTIONS | _DESIGNS | _ESTIMATES

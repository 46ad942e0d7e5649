"""Multinomial logistic regression, as in nnet: each class's log-odds against the first are linear."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import Count, TableLike, Variables
from glmpy.arrays import Floats
from glmpy.design.response import Outcome, Response, ResponseRule
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import PerRow, Sample
from glmpy.design.variables import Variable
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.families.binomial import binomial
from glmpy.families.links import LINKS, softmax
from glmpy.fit.call import Call
from glmpy.fit.contract import Analysis, Estimator, Fit, predictions
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitting import fit_model
from glmpy.fit.needs import Need
from glmpy.fit.records import SummaryParts
from glmpy.fit.scales import ClassScale, Scale
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.inference.analysis import LikelihoodRatioTables
from glmpy.limits import MAX_COLUMNS
from glmpy.models.generalised.means import SuccessScale
from glmpy.models.likelihood_fit import LikelihoodFit
from glmpy.models.likelihoods.softmax import SoftmaxLikelihood, with_baseline
from glmpy.models.model import Model
from glmpy.printing.frames import NamedMatrix, number_matrix
from glmpy.printing.layout import named_vector
from glmpy.printing.numbers import format_number, format_numbers
from glmpy.public import public
from glmpy.solvers.newton import NewtonProblem, newton

DIGITS = 7
MAX_CLASSES = 200  # each row's information has this many entries squared


def _labels_of(response: Variable) -> list[str]:
    return list(response.levels) or [name or str(k + 1) for k, name in enumerate(response.names)]


def classes_of(response: Variable) -> list[object]:
    """The classes of a response of labels, or of columns of counts."""
    return response.classes if response.levels else list(_labels_of(response))


@dataclass(frozen=True)
class ProbabilityScale(ClassScale):
    """Each class's probability. Its intervals are built on its log-odds against all the other classes."""

    def predict(self, eta: Floats) -> Floats:
        return softmax(with_baseline(eta))[0]

    def working(self, eta: Floats) -> Floats:
        log_odds = with_baseline(eta)
        return np.array([own - softmax(np.delete(log_odds, k, axis=0))[1] for k, own in enumerate(log_odds)])

    def jacobian(self, eta: Floats) -> Floats:
        log_odds = with_baseline(eta)
        among_others = [softmax(np.delete(log_odds, k, axis=0))[0] for k in range(len(log_odds))]
        return np.array([np.insert(-others, k, 1, axis=0)[1:] for k, others in enumerate(among_others)])

    def log_loss(self, y: Floats, eta: Floats) -> Floats:
        return SoftmaxLikelihood().derivatives(y, eta).loss


class ClassesResponse(ResponseRule):
    """Classes, whether labels or whole numbers; or a column of counts for each class."""

    takes_numbers_for_classes = True

    def check(self, variable: Variable) -> None:
        name = variable.label
        count = len(variable.levels or variable.names)
        if count < 2:
            raise GlmpyError(f"{name} has only the class {listing(variable.levels)} in the fitted rows. It needs two.")
        if count > MAX_CLASSES:
            raise GlmpyError(f"{name} has {count:,} classes, and multinom takes up to {MAX_CLASSES}. Merge some.")

    def encode(self, response: Response) -> Outcome:
        levels = response.variable.levels
        if not levels:
            shares, weights, _ = response.as_shares("Give a column of counts for each class.")
            return Outcome(shares, weights)
        is_in_class = response.codes() == np.arange(len(levels))[:, None]
        return Outcome(is_in_class[1] if len(levels) == 2 else is_in_class, response.weights)


def class_residuals(estimates: Estimates, scale: Scale, is_pearson: bool, block: Block) -> Floats:
    """A block's shares of the classes, less their probabilities."""
    p = predictions(estimates, scale, block)
    if not is_pearson:
        return block.y - p
    variance = p * (1 - p) if len(p) == 1 else p  # so that their squares add up to Pearson's statistic
    return np.where(block.y == p, 0, (block.y - p) * np.sqrt(block.weights() / variance))


def total_weight(sample: Sample) -> float:
    """The number of cases."""
    total = sample.weighted_rows.reduce(Block.total_weight)
    return int(total) if total.is_integer() else total


class _Tables(LikelihoodRatioTables):
    models = "Multinomial Models"


class MultinomialFit(LikelihoodFit):
    """A fit from `multinom`. As in nnet, one of a factor with two classes has the shapes of a logistic regression."""

    default_prediction = "class"
    residual_types = ("response", "pearson")
    saved = (*LikelihoodFit.saved, "nobs")

    @property
    def _is_binary(self) -> bool:
        return len(self.encoding.response.levels) == 2

    @property
    def _labels(self) -> list[str]:
        return _labels_of(self.encoding.response)

    @property
    def classes(self) -> list[object]:
        return classes_of(self.encoding.response)

    @property
    def names(self) -> list[str]:
        if self._is_binary:
            return self.schema.names
        return [f"{label}:{name}" for label in self._labels[1:] for name in self.schema.names]

    def term_labels(self) -> dict[str, list[str]]:
        labels = self._labels[1:]
        names = self.schema.names
        return {"y_level": [label for label in labels for _ in names], "term": names * len(labels)}

    @cached_property
    def nobs(self) -> float:
        return total_weight(self.sample)

    @property
    def free_values(self) -> float:
        return self.sample.size * self.parameters.predictors

    def offers(self) -> set[Need]:
        return {Need.CLASSES, Need.TWO_CLASSES} if len(self._labels) == 2 else {Need.CLASSES}

    def scales(self) -> Mapping[str, Scale]:
        probabilities: Scale
        if self._is_binary:
            link = Scale()
            probabilities = SuccessScale(LINKS["logit"], family=binomial())
        else:
            link = Scale(outputs=tuple(self.classes[1:]))
            probabilities = ProbabilityScale(LINKS["logit"], tuple(self.classes))
        return {"link": link, "response": probabilities, "probs": probabilities}

    def residuals(self, type: str) -> PerRow:
        return partial(class_residuals, self.estimates, self.scale("response"), type == "pearson")

    def analysis(self) -> Analysis:
        return _Tables(self, "Model: multinomial, link: logit", 'An F test does not suit classes. Use test="Chisq".')

    def labelled(self, values: Floats) -> Any:
        if self._is_binary:
            return super().labelled(values)
        return NamedMatrix(
            values.reshape(self.parameters.predictors, self.schema.width), self._labels[1:], self.schema.names
        )

    def summary_coefficients(self, tests: pd.DataFrame) -> Any:
        return self.labelled(self.estimates.reported)

    def _lines(self, tables: list[str]) -> list[str]:
        deviance, aic = (format_number(value) for value in (self.deviance, self.criterion(2)))
        return [
            "Call:",
            str(self.call),
            "",
            "Coefficients:",
            *tables,
            "",
            f"Residual Deviance: {deviance} ",
            f"AIC: {aic} ",
        ]

    def print_lines(self) -> list[str]:
        values = self.estimates.reported
        if self._is_binary and len(values):
            return self._lines(named_vector(self.names, format_numbers(values.tolist())))
        return self._lines(number_matrix(pd.DataFrame(self.labelled(values))))

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        digits = parts.digits or DIGITS
        values = self.estimates.reported
        if self._is_binary:
            table = pd.DataFrame({"Values": values, "Std. Err.": parts.errors}, self.names)
            return self._lines(number_matrix(table, digits))
        estimates, errors = (number_matrix(self.labelled(own), digits) for own in (values, parts.errors))
        return self._lines([*estimates, "", "Std. Errors:", *errors])


@dataclass(frozen=True)
class MultinomialEstimator(Estimator):
    """`multinom`'s own arguments."""

    maxit: Count | None = None
    Hess: bool = False
    trace: bool = False

    function = "multinom"

    @property
    def response_rule(self) -> ResponseRule:
        return ClassesResponse()

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        encoding = sample.encoding
        classes = len(encoding.response.levels or encoding.response.names)
        width = encoding.schema.width
        if classes > 2 and encoding.spec.offsets:
            raise GlmpyError("One offset has no meaning for more than two classes. Make it a predictor.")
        if (classes - 1) * width > MAX_COLUMNS:
            raise GlmpyError(
                f"{classes} classes and {width:,} columns make more than {MAX_COLUMNS:,} coefficients. "
                "Merge rare classes or levels."
            )
        likelihood = SoftmaxLikelihood()
        parameters = Parameters.on_every_column(classes - 1, width)
        problem = NewtonProblem(sample.weighted_rows, sample.size, likelihood, parameters, self.maxit)
        return MultinomialFit(call, sample, table, likelihood, parameters, newton(problem, [np.zeros(len(parameters))]))


@public()
def multinom(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
    maxit: Count | None = None,
    Hess: bool = False,
    trace: bool = False,
) -> Model[pd.DataFrame]:
    """Fit a multinomial logistic regression, as nnet's ``multinom``. The first class is the baseline.

    Parameters
    ----------
    formula, data, weights, subset, na_action, contrasts, env
        As for `lm`. The response is a factor, text or whole numbers, or ``cbind`` of each class's counts.
    offset : str or array, optional
        For two classes only.
    maxit : int, optional
        The most steps of Newton's method, which needs far fewer than nnet's own method.
    Hess : bool
        As in nnet, it changes no estimate. The Hessian is always kept.
    trace : bool
        Print the last lines of nnet's trace.

    Returns
    -------
    Model
        Its ``coef`` and ``se`` have a row for each class but the first. As in nnet, they are Series for a
        factor with two classes.

    Examples
    --------
    >>> fit = multinom("gear ~ wt", dataset("mtcars"))
    >>> fit.coef.round(2).to_numpy().tolist()
    [[11.04, -3.46], [10.07, -3.43]]
    >>> predict(fit, {"wt": [2, 4]}).tolist()
    [4, 3]
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    fit = fit_model(MultinomialEstimator(maxit, Hess, trace), formula, data, rows, env)
    if trace:
        ending = "converged" if fit.converged else f"stopped after {fit.iterations} iterations"
        print(f"final  value {fit.deviance / 2:.6f} \n{ending}")
    return Model(fit)

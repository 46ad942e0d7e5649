"""What a verb may need of a fit. `Fit.refusal` says which of these a fit cannot meet."""

from enum import Enum


class Need(Enum):
    """Each value completes the sentence that says what a verb needs."""

    # Every fit has these, unless it says otherwise.
    ROWS_IN_MEMORY = "the rows in memory"
    OPTIMUM = "a fit that converged"
    MAXIMUM_LIKELIHOOD = "estimates by maximum likelihood"
    TESTS = "estimates that can be tested"
    INTERVALS = "estimates that have intervals"
    COVARIANCE = "the covariance of all its coefficients"
    INDEPENDENT_ROWS = "a model whose rows are independent"
    # A fit has these only if it offers them.
    ONE_PREDICTOR = "a model with one linear predictor"
    CLASSES = "a binomial fit, or another model of classes"
    TWO_CLASSES = "a binomial fit, or another model of two classes"
    COUNTS = "a model with a distribution of counts"
    NORMAL_ERRORS = "a linear model"
    SCORE_TEST = "a model with a score test"
    RESPONSE_LAW = "a model with a distribution to draw one response from"


CLASSICAL = Need.MAXIMUM_LIKELIHOOD, Need.OPTIMUM
OFFERED = {
    Need.ONE_PREDICTOR,
    Need.CLASSES,
    Need.TWO_CLASSES,
    Need.COUNTS,
    Need.NORMAL_ERRORS,
    Need.SCORE_TEST,
    Need.RESPONSE_LAW,
}

"""Tests of one or two samples' means, and of normality."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from glmpy.arguments import ColumnLike, Level, TableLike, Variables
from glmpy.arrays import Floats
from glmpy.classical.result import Alternative, TestResult, hypothesis, p_value_for, side_of
from glmpy.classical.samples import Column, complete_pairs, formula_frame
from glmpy.design.plain import PlainFrame
from glmpy.errors import GlmpyError, listing
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.values import take
from glmpy.public import public

CONSTANT = 10 * np.finfo(float).eps  # of the mean: a standard error below this is rounding
SHAPIRO_SIZES = 3, 5000  # for which Royston's (1995) approximation holds


class _Samples(NamedTuple):
    data_name: str
    values: list[Floats]
    names: list[str]  # of their means
    what: str  # the hypothesis is about


def _from_formula(found: PlainFrame) -> _Samples:
    terms, frame = found
    if terms.response is None or sum(map(len, terms.terms)) > 1:
        raise GlmpyError('t_test needs a formula such as "y ~ group", or "y ~ 1" for one sample.')
    y = Column.of_value(terms.response.text, frame.used(terms.response.text))
    if not terms.terms:
        return _Samples(y.name, [y.known()], ["mean of x"], "mean")
    name = terms.terms[0][0]
    rows = np.flatnonzero(~np.isnan(y.values))
    group = plain_factor(take(frame.used(name), rows), drop=True)
    if len(group.levels) != 2:
        raise GlmpyError(
            f"t_test needs two groups, but {name} has {listing(group.levels) or 'none'}. Use aov, or subset=."
        )
    values = [y.values[rows[group.codes == code]] for code in (0, 1)]
    what = "difference in means between group {} and group {}".format(*group.levels)
    return _Samples(f"{y.name} by {name}", values, [f"mean in group {level}" for level in group.levels], what)


def _from_columns(x: object, y: object, paired: bool) -> _Samples:
    first = Column.of(x, "x")
    if y is None:
        return _Samples(first.name, [first.known()], ["mean of x"], "mean")
    second = Column.of(y, "y", beside=x)
    data_name = f"{first.name} and {second.name}"
    if paired:
        differences = np.subtract(*complete_pairs(first, second))
        return _Samples(data_name, [differences], ["mean difference"], "mean difference")
    return _Samples(data_name, [first.known(), second.known()], ["mean of x", "mean of y"], "difference in means")


def _standard_error(samples: list[Floats], is_pooled: bool) -> tuple[float, float]:
    """That of the mean, or of the difference of two; and its degrees of freedom."""
    sizes = np.array([len(own) for own in samples])
    if sizes.min() < 2 - is_pooled or sizes.sum() <= len(sizes):
        raise GlmpyError(f"t_test needs more values than {' and '.join(map(str, sizes))} that are not missing.")
    squares = np.array([own.var() * len(own) for own in samples])
    if is_pooled:
        df = sizes.sum() - len(sizes)
        return math.sqrt(squares.sum() / df * (1 / sizes).sum()), float(df)
    variances = squares / (sizes - 1) / sizes
    with np.errstate(invalid="ignore"):
        return math.sqrt(variances.sum()), float(variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum())  # Welch


@public()
def t_test(
    x: str | ColumnLike,
    y: ColumnLike | TableLike | None = None,
    alternative: Alternative = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: Level = 0.95,
    *,
    data: TableLike | None = None,
    subset: str | ColumnLike | None = None,
    env: Variables | None = None,
) -> TestResult:
    """Student's and Welch's t tests.

    Parameters
    ----------
    x, y
        One or two samples; or a formula such as ``"len ~ supp"``, and its table.
    alternative : {"two.sided", "less", "greater"}
    mu : float
        The mean, or the difference in means, under the null hypothesis.
    paired : bool
        For two columns. A formula could not say which rows are pairs.
    var_equal : bool
        Pool the variances.
    conf_level : float
    data, subset, env
        For a formula, as for `lm`.

    Returns
    -------
    TestResult
        With ``statistic``, ``parameter``, ``p_value``, ``estimate``, ``conf_int`` and ``stderr``.

    Examples
    --------
    >>> round(t_test("len ~ supp", dataset("ToothGrowth")).p_value, 5)
    0.06063
    """
    found = formula_frame("t_test", x, y, data, subset, env)
    if paired and (found is not None or y is None):
        raise GlmpyError("A paired test needs two columns, as in t_test(before, after, paired=True).")
    samples = _from_columns(x, y, paired) if found is None else _from_formula(found)
    is_single = len(samples.values) == 1
    error, df = _standard_error(samples.values, is_pooled=var_equal or is_single)
    means = [float(own.mean()) for own in samples.values]
    if not error > CONSTANT * max(map(abs, means)):
        raise GlmpyError(f"The values of {samples.data_name} are constant, so they have no t test.")
    estimate = means[0] - sum(means[1:])
    side = side_of(alternative)
    t = (estimate - mu) / error
    reach = error * special.stdtrit(df, (1 + conf_level) / 2 if side == "two.sided" else conf_level)
    one_sample = "Paired" if paired else "One Sample"
    two_samples = "Two Sample" if var_equal else "Welch Two Sample"
    return TestResult(
        method=f"{one_sample if is_single else two_samples} t-test",
        data_name=samples.data_name,
        p_value=p_value_for(side, special.stdtr(df, t), special.stdtr(df, -t)),
        statistics={"t": t},
        parameters={"df": df},
        estimates=dict(zip(samples.names, means)),
        alternative=side,
        hypothesis=hypothesis(samples.what, side, mu),
        conf_int=(
            -math.inf if side == "less" else estimate - reach,
            math.inf if side == "greater" else estimate + reach,
        ),
        conf_level=conf_level,
        own={"stderr": error, "null_value": mu},
    )


@public()
def shapiro_test(x: ColumnLike) -> TestResult:
    """The Shapiro-Wilk test of normality, for 3 to 5,000 values.

    Examples
    --------
    >>> round(shapiro_test(residuals(lm("mpg ~ wt", dataset("mtcars")))).p_value, 4)
    0.1044
    """
    from scipy import stats  # here, since it is slow to import

    column = Column.of(x, "x")
    values = column.known()
    least, most = SHAPIRO_SIZES
    if not (least <= len(values) <= most and np.ptp(values) > 0):
        raise GlmpyError(f"shapiro_test needs {least} to {most:,} values that are not all equal. For more, use qqnorm.")
    statistic, p = stats.shapiro((values - values.mean()) / np.ptp(values))
    return TestResult("Shapiro-Wilk normality test", column.name, float(p), {"W": statistic})

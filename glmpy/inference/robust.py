"""Sandwich covariances, and coefficient tests that use them."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmpy.arguments import choose, number
from glmpy.arrays import Array, Index
from glmpy.engine.rows import Block
from glmpy.engine.triangle import weighted_triangle
from glmpy.errors import GlmpyError
from glmpy.fit import Fit
from glmpy.fitting import by_label, scope_again
from glmpy.formula.callers import caller_variables
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import group_codes
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import Memory
from glmpy.formula.tables import Table as Columns
from glmpy.formula.tables import is_table
from glmpy.formula.terms import expand
from glmpy.formula.values import size, take
from glmpy.inference.guards import check_classical
from glmpy.inference.influence import Influence, on_blocks
from glmpy.inference.summary import coefficient_tests, covariance_of
from glmpy.printing.tables import CoefficientTable, Table
from glmpy.solvers.measures import working_residuals


def _scores(rows: Influence) -> Array:
    """Each row's score, less its factor x."""
    return rows.weights * working_residuals(rows.family, rows.block, rows.block.predictor(rows.solution.coef))


def _sandwich(fit: Fit, root: Array) -> Array:
    """bread meat bread, where the meat is the cross-product of ``root``."""
    T = fit.solution.triangle.whitener
    half = root @ T @ T.T
    return half.T @ half


def _labelled(fit: Fit, covariance: Array) -> pd.DataFrame:
    names = fit.names[~fit.aliased]
    return pd.DataFrame(covariance_of(fit, covariance), names, names)


def vcovHC(fit: Fit, type: str = "HC3") -> pd.DataFrame:
    """A covariance that is robust to unequal variances, as sandwich's.

    Parameters
    ----------
    fit : Model
    type : {"HC3", "HC0", "HC1", "HC2"}

    Examples
    --------
    >>> fit = lm("mpg ~ wt", dataset("mtcars"))
    >>> np.sqrt(np.diag(vcovHC(fit, type="HC1"))).round(3).tolist()
    [2.195, 0.654]
    """
    check_classical(fit, "vcovHC")
    kind = choose("HC0" if type == "HC" else type, ("HC0", "HC1", "HC2", "HC3"), "type")
    power = {"HC2": 1, "HC3": 2}.get(kind)
    weigh = on_blocks(fit, lambda rows: _scores(rows) ** 2 / (rows.rest**power if power else 1))
    meat = weighted_triangle(fit.problem.rows, weigh)
    if not fit.df_residual:
        raise GlmpyError("The fit has no residual degrees of freedom to estimate a covariance from. Use fewer terms.")
    if meat is None:
        raise GlmpyError(f'{kind} is not defined, since a row has leverage 1 (see hatvalues). Use type="HC1".')
    return _labelled(fit, _sandwich(fit, meat.root()) * (fit.encoding.size / fit.df_residual if kind == "HC1" else 1))


def _clusters(fit: Fit, cluster: Any, data: Any) -> list[Index]:
    """The codes of each way of clustering, in the fitted rows."""
    frame = fit.local("vcovCL").frame
    if isinstance(cluster, str):
        evaluator = Evaluator(scope_again(fit, caller_variables(), data), Memory())
        nodes = expand(cluster if "~" in cluster else "~" + cluster).variables.values()
        ways = [evaluator.value(node) for node in nodes]
    else:
        parts = [Columns(cluster).raw_column(key) for key in Columns(cluster).names] if is_table(cluster) else [cluster]
        whole = [isinstance(part, pd.Series) and part.index.equals(frame.labels(None)) for part in parts]
        fitted = frame.labels(frame.rows)
        ways = [as_value(part if full else by_label("cluster", part, fitted)) for part, full in zip(parts, whole)]
    codes = []
    for way in ways:
        if size(way) not in (frame.size, frame.count):
            raise GlmpyError(f"cluster has {size(way)} values, but the data has {frame.size} rows. Give one for each.")
        codes.append(group_codes(take(way, frame.rows) if size(way) == frame.size else way))
        if codes[-1].min() < 0:
            raise GlmpyError("cluster has missing values in fitted rows. Fill them in, or refit without those rows.")
    return codes


def _cluster_totals(fit: Fit, codes: Index, count: int) -> Array:
    totals, scores, at = np.zeros((count, len(fit.names))), on_blocks(fit, _scores), 0
    for block in fit.local("vcovCL").rows.blocks:
        with np.errstate(all="ignore"):
            own = np.nan_to_num(scores(block))
        for run, piece in block.X.packed().pieces():
            present, position = np.unique(codes[at : at + piece.size], return_inverse=True)
            members = sparse.csc_array((own[run], position, np.arange(piece.size + 1)))
            totals[present] += members @ piece.dense().T
            at += piece.size
    return totals


def vcovCL(
    fit: Fit, cluster: Any = None, type: str | None = None, cadjust: bool = True, *, data: Any = None
) -> pd.DataFrame:
    """A covariance that is robust to dependence within clusters, as sandwich's.

    Parameters
    ----------
    fit : Model
    cluster : str, array, Series or table, optional
        Such as ``"~ firm"``, or ``"~ firm + year"`` for two ways. By default each row is a cluster.
    type : {"HC0", "HC1"}, optional
        By default HC1 for `lm`, which multiplies by (n - 1) / (n - k), and HC0 otherwise.
    cadjust : bool
        Multiply by G / (G - 1), for G clusters.
    data : table, optional
        The fit's table, which a fit that was loaded from a pickle lacks.

    Examples
    --------
    >>> fit = lm("mpg ~ wt", dataset("mtcars"))
    >>> np.sqrt(np.diag(vcovCL(fit, "~ cyl"))).round(2).tolist()
    [3.92, 0.96]
    """
    check_classical(fit, "vcovCL")
    kind = choose(type or ("HC1" if fit.call.kind == "lm" else "HC0"), ("HC0", "HC1"), "type")
    counted = fit.local("vcovCL").collect(Block.weights) > 0
    ways = [np.arange(len(counted))] if cluster is None else _clusters(fit, cluster, data)
    covariance = np.zeros((len(fit.names),) * 2)
    for order in range(1, len(ways) + 1):  # inclusion and exclusion over the ways
        for chosen in combinations(ways, order):
            codes = np.zeros(len(counted), dtype=np.int64)
            for way in chosen:
                codes = pd.factorize(codes * (int(way.max()) + 1) + way)[0]
            if (count := np.count_nonzero(np.bincount(codes, counted))) < 2:
                raise GlmpyError("cluster puts all rows in one cluster. It needs at least two.")
            part = _sandwich(fit, _cluster_totals(fit, codes, codes.max() + 1))
            covariance -= (-1) ** order * part * (count / (count - 1) if cadjust else 1)
    return _labelled(fit, covariance * ((fit.encoding.size - 1) / (fit.df_residual or np.nan) if kind == "HC1" else 1))


def coeftest(fit: Fit, vcov: Any = None, df: float | None = None, **options: Any) -> Table:
    """Wald tests of the coefficients with any covariance, as lmtest's.

    Parameters
    ----------
    fit : Model
    vcov : DataFrame or callable, optional
        A matrix, or a function such as `vcovHC`. R's spelling ``vcov_`` works too.
    df : float, optional
        By default, t tests for `lm` and z tests (``inf``) for a glm.
    **options
        Passed to ``vcov``, such as ``type="HC1"`` or ``cluster="~ firm"``.

    Examples
    --------
    >>> coeftest(lm("mpg ~ wt", dataset("mtcars")), vcovHC, type="HC1")["t value"].round(2).tolist()
    [16.99, -8.17]
    """
    check_classical(fit, "coeftest")
    vcov = options.pop("vcov_", vcov)
    if options and not callable(vcov):
        raise GlmpyError(f"{next(iter(options))}= is for a vcov function. Pass one, as in vcov=vcovHC.")
    covariance = covariance_of(fit, vcov(fit, **options) if callable(vcov) else fit.vcov if vcov is None else vcov)
    if df is None:
        df = fit.df_residual if fit.call.kind == "lm" else np.inf
    table = coefficient_tests(fit, covariance, np.inf if df in (0, np.inf) else number(df, "df", above=0))
    return CoefficientTable.of(table, table.index, f"\n{table.columns[2][0]} test of coefficients:\n")

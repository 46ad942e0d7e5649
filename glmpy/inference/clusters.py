"""Covariances that are robust to dependence within clusters."""

from itertools import combinations
from typing import Annotated, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from glmpy.arguments import TableLike, unchecked
from glmpy.arrays import Floats, Positions
from glmpy.design.sample import LocalSample
from glmpy.engine.matrix import cell_sums
from glmpy.engine.rows import Block
from glmpy.engine.threads import map_on_threads, serial_blas
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.formula.conversion import group_codes
from glmpy.inference.robust import LEVERAGE_POWERS, by_rows, spare_rows
from glmpy.inference.row_values import values_in_fitted_rows
from glmpy.inference.sandwiches import Meat
from glmpy.limits import check_dense
from glmpy.public import public

FULL_LEVERAGE = 1 - 1e-8  # a cluster with more leverage in some direction is all that the fit knows about it
LEAST_PART = 1e-6  # of a coefficient's standard error: with more in such a direction, it needs that cluster

Clusters: TypeAlias = Annotated[str | ArrayLike | pd.DataFrame, unchecked]


def _crossed(ways: tuple[Positions, ...]) -> Positions:
    """One code for each combination of clusters that occurs."""
    codes = np.zeros(len(ways[0]), dtype=np.int64)
    for way in ways:
        codes = pd.factorize(codes * (int(way.max()) + 1) + way)[0]
    return codes


def _cluster_scores(fit: Fit, sample: LocalSample, codes: Positions) -> sparse.csr_array:
    """Each cluster's score: clusters by parameters."""
    parameters = fit.estimates.parameters
    scores = fit.scores()
    in_sums = parameters.predictor * parameters.width + parameters.column

    def of_block(pair: tuple[Block, Positions]) -> tuple[Positions, sparse.csr_array]:
        block = pair[0].packed()
        places, present = pd.factorize(pair[1])
        sums = [block.design.group_sums(own, places, len(present)) for own in np.nan_to_num(scores(block))]
        return present, sparse.hstack(sums, format="csr")[:, in_sums]

    present, sums = zip(*map_on_threads(of_block, sample.rows.beside(codes)))
    return cell_sums(np.concatenate(present), int(codes.max()) + 1, None).tocsr() @ sparse.vstack(sums, format="csr")


def _with_leverage(fit: Fit, sample: LocalSample, codes: Positions, power: float) -> Floats:
    """The sandwich with each cluster's score divided by a power of 1 less the cluster's leverage.

    At the power 1 this is the one-step jackknife: Newton's step from the estimate, with the cluster left out.
    """
    estimates = fit.estimates
    information = fit.information()
    root = estimates.root
    whole = sample.encoding.whole_block(sample.frame)
    rows = np.arange(whole.size) if sample.frame.rows is None else sample.frame.rows
    members = np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])
    check_dense(len(members), len(root))
    pulls = _cluster_scores(fit, sample, codes) @ root
    unknown = np.zeros(len(root))
    with serial_blas, np.errstate(all="ignore"):
        for pull, own in zip(pulls, members):
            block = whole.take(own).packed()
            own_information = estimates.parameters.gram(block.design, np.nan_to_num(information(block)))
            leverages, axes = np.linalg.eigh(root.T @ own_information @ root)
            is_known = leverages < FULL_LEVERAGE  # the others are such as the cluster's own fixed effect
            pull[:] = axes[:, is_known] @ (pull @ axes[:, is_known] / (1 - leverages[is_known]) ** power)
            unknown = np.maximum(unknown, np.linalg.norm(root @ axes[:, ~is_known], axis=1))
    half = pulls @ root.T
    half[:, unknown > LEAST_PART * np.linalg.norm(root, axis=1)] = np.nan
    return half.T @ half


def _one_way(fit: Fit, sample: LocalSample, codes: Positions, type: str, cadjust: bool) -> Floats:
    count = np.count_nonzero(np.bincount(codes, sample.rows.collect(Block.weights)))
    if count < 2:
        raise GlmpyError("cluster puts all rows in one cluster. It needs at least two.")
    adjustment = count / (count - 1) if cadjust else 1.0
    power = LEVERAGE_POWERS[type]
    if not power:
        return adjustment * Meat.of(fit.estimates, _cluster_scores(fit, sample, codes)).sandwich(fit.estimates)
    covariance = by_rows(fit, type) if count == sample.size else _with_leverage(fit, sample, codes, power)
    return adjustment * (count - 1) / count * covariance


def _without_negative_variances(covariance: Floats) -> Floats:
    """Cameron, Gelbach and Miller's (2011) repair: negative eigenvalues become zero."""
    known = np.ix_(*[~np.isnan(covariance.diagonal())] * 2)
    variances, axes = np.linalg.eigh(covariance[known])
    if (variances < 0).any():
        covariance[known] = axes * np.maximum(variances, 0) @ axes.T
    return covariance


@public(aliases={"x": "fit"})
def vcovCL(
    fit: AnyFitted,
    cluster: Clusters | None = None,
    type: Literal["HC0", "HC1", "HC2", "HC3", "HC"] | None = None,
    cadjust: bool = True,
    *,
    fix: bool = False,
    data: TableLike | None = None,
) -> pd.DataFrame:
    """A covariance that is robust to dependence within clusters, as sandwich's.

    Parameters
    ----------
    fit : Model
    cluster : str, array, Series or table, optional
        Such as ``"~ firm"``, or ``"~ firm + year"`` for two ways. By default each row is a cluster.
    type : {"HC0", "HC1", "HC2", "HC3"}, optional
        By default HC1 for `lm`, which multiplies by (n - 1) / (n - k), and HC0 otherwise. HC3 is the one-step
        jackknife that leaves each cluster out, and HC2 goes half as far. Under these two, a coefficient that
        cannot be estimated without some cluster gets NaN.
    cadjust : bool
        Multiply by G / (G - 1), for G clusters.
    fix : bool
        Set negative eigenvalues to zero. Clustering in two ways can give them.
    data : table, optional
        The fit's table, which a fit that was loaded from a pickle lacks.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> fit = lm("mpg ~ wt", dataset("mtcars"))
    >>> np.sqrt(np.diag(vcovCL(fit, "~ cyl"))).round(2).tolist()
    [3.92, 0.96]
    """
    inner = unwrap(fit, "vcovCL", Need.INDEPENDENT_ROWS, *CLASSICAL)
    sample = inner.local("vcovCL")
    estimates = inner.estimates
    kind = "HC0" if type == "HC" else type or inner.default_cluster_type
    if cluster is None:
        ways: list[Positions] = [np.arange(sample.frame.count)]
    else:
        ways = [group_codes(way) for way in values_in_fitted_rows(inner, cluster, "cluster", data)]
    covariance: Floats = np.zeros((len(estimates.covaried),) * 2)
    for order in range(1, len(ways) + 1):  # inclusion and exclusion over the ways
        for chosen in combinations(ways, order):
            covariance -= (-1) ** order * _one_way(inner, sample, _crossed(chosen), kind, cadjust)
    if kind == "HC1":
        covariance *= (sample.size - 1) / spare_rows(inner)
    covariance = estimates.masked(covariance)
    return estimates.without_aliased(_without_negative_variances(covariance) if fix else covariance)

"""The reference grid: a fit's predictions at every combination of its factors' levels, averaged over some."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.effects.quantities import GroupSums, Quantities, averages
from glmpy.engine.rows import Block, LocalRows
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Fit
from glmpy.fit.scales import Scale
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.scope import scope_keys, scope_of
from glmpy.formula.values import Matrix, Value, numbers, size, take
from glmpy.inference.covariates import (
    Covariate,
    check_predictor,
    check_row_by_row,
    covariates,
    given_values,
    predictor_names,
)

MAX_GRID = 10**6
MAX_MEANS_VALUES = 10**8  # in the gradients of the means


class Axis(NamedTuple):
    """The values that one variable takes in the grid."""

    name: str
    values: Value
    labels: list[object]
    covariate: Covariate | None  # if the values are the levels that it has in the data


def _has_two_values(covariate: Covariate) -> bool:
    if not isinstance(covariate.value, np.ndarray):
        return False
    x = covariate.value
    return bool(((x == x.min()) | (x == x.max())).all())


def _axis(covariate: Covariate, given: object) -> Axis:
    if given is not None:
        values = given_values(covariate.name, covariate.value, given)
        factor = plain_factor(values, drop=True)
        labels = factor.spelt_as_given()
        return Axis(covariate.name, values, [labels[code] for code in factor.codes], None)
    if covariate.is_discrete or _has_two_values(covariate):  # as in emmeans, an indicator keeps both its values
        values = take(covariate.value, covariate.first_rows)
        return Axis(covariate.name, values, covariate.factor.spelt_as_given(), covariate)
    values = covariate.typical(1)
    return Axis(covariate.name, values, ["mean" if isinstance(values, Matrix) else numbers(values).item()], None)


def grid_axes(fit: Fit, at: Mapping[str, object]) -> dict[str, Axis]:
    """An axis for each variable that the predictions need."""
    check_row_by_row(fit, "emmeans")
    for name in at:
        check_predictor(fit, name, "at")
    known = covariates(fit, "emmeans")
    names = [*predictor_names(fit), *sorted(scope_keys(fit.schema.terms.offsets) & known.keys())]
    return {name: _axis(known[name], at.get(name)) for name in names}


def _mean_offset_argument(fit: Fit) -> float:
    node = fit.encoding.spec.offset
    return 0.0 if node is None else float(numbers(fit.local("emmeans").frame.used(node.text)).mean())


def _frequencies(axes: list[Axis], codes: Sequence[Positions]) -> Floats:
    """For each row of the grid, how many fitted rows have its levels of some axes."""
    pairs = [(axis.covariate, own) for axis, own in zip(axes, codes) if size(axis.values) > 1]
    if not all(covariate for covariate, _ in pairs):
        raise GlmpyError('weights="proportional" cannot average over values that at= gives.')
    if not pairs:
        return np.ones(1)
    factors = [covariate.factor for covariate, _ in pairs if covariate]
    shape = [len(factor.levels) for factor in factors]
    counts = np.bincount(np.ravel_multi_index([factor.codes for factor in factors], shape), minlength=math.prod(shape))
    return counts[np.ravel_multi_index([own for _, own in pairs], shape)].astype(float)


def grid_means(
    fit: Fit, scale: Scale, axes: Mapping[str, Axis], kept: list[str], is_proportional: bool, offset: float | None
) -> Quantities:
    """For each output, the mean at each combination of the ``kept`` axes, the first varying fastest."""
    ordered = [axes[name] for name in dict.fromkeys([*kept, *axes])]
    shape = [size(axis.values) for axis in ordered]
    rows, groups = math.prod(shape), math.prod(shape[: len(kept)])
    if rows > MAX_GRID or groups * len(fit.estimates.values) > MAX_MEANS_VALUES:
        raise GlmpyError(
            f"The levels of {listing(axes)} make a grid of {rows:,} rows, which is too large. "
            "Fix some with at=, or use avg_predictions."
        )
    codes = list(np.unravel_index(np.arange(rows), shape, order="F")) if shape else []
    variables = {axis.name: take(axis.values, own) for axis, own in zip(ordered, codes)}
    spec = fit.encoding.spec
    terms = spec.terms if offset is None else replace(spec.terms, offsets=())
    encoding = replace(fit.encoding, spec=replace(spec, terms=terms, offset=None))
    frame = encoding.new_frame(scope_of(variables, encoding.constants))
    if frame.complete is not None:
        raise GlmpyError("The model's terms are missing at some values of the grid. Choose others with at=.")
    added = _mean_offset_argument(fit) if offset is None else offset
    weights = np.broadcast_to(_frequencies(ordered[len(kept) :], codes[len(kept) :]) if is_proportional else 1.0, rows)
    group = np.arange(rows) % groups
    sums = GroupSums(fit.estimates, scale, groups)
    with np.errstate(all="ignore"):
        blocks = LocalRows(map(partial(_with_offset, added), encoding.new_blocks(frame))).beside(np.arange(rows))
        total = np.sum([sums(block, weights[own], group[own]) for block, own in blocks], axis=0)
    return averages(total, np.bincount(group, weights).astype(float))


def _with_offset(added: float, block: Block) -> Block:
    offsets = np.zeros((1, block.size)) if block.offset is None else np.array(block.offset, ndmin=2)
    offsets[0] += added
    return block._replace(offset=offsets)

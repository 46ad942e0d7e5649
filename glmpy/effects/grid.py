"""The reference grid: a fit's predictions at every combination of its factors' levels, averaged over some."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.design.reference import Axis, Reference
from glmpy.effects.quantities import GroupSums, Quantities, averages
from glmpy.engine.rows import Block, LocalRows
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Fit
from glmpy.fit.scales import Scale
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.scope import scope_keys, scope_of
from glmpy.formula.values import Matrix, numbers, size, take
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


def _has_two_values(covariate: Covariate) -> bool:
    if not isinstance(covariate.value, np.ndarray):
        return False
    x = covariate.value
    return bool(((x == x.min()) | (x == x.max())).all())


def _own_axis(covariate: Covariate) -> Axis:
    if covariate.is_discrete or _has_two_values(covariate):  # as in emmeans, an indicator keeps both its values
        return Axis(covariate.name, take(covariate.value, covariate.first_rows), covariate.factor.spelt_as_given())
    values = covariate.typical(1)
    return Axis(covariate.name, values, ["mean" if isinstance(values, Matrix) else numbers(values).item()])


def _given_axis(own: Axis, given: object) -> Axis:
    values = given_values(own.name, own.values, given)
    factor = plain_factor(values, drop=True)
    labels = factor.spelt_as_given()
    return Axis(own.name, values, [labels[code] for code in factor.codes], is_given=True)


def reference_of(fit: Fit) -> Reference:
    """The data's own axis for each variable that the predictions need."""
    check_row_by_row(fit, "emmeans")
    kept = fit.sample.kept_reference()
    if kept is not None:
        return kept
    known = covariates(fit, "emmeans")
    offset = fit.encoding.spec.offset
    names = [*predictor_names(fit), *sorted(scope_keys(fit.schema.terms.offsets) & known.keys())]
    mean_offset = 0.0 if offset is None else float(numbers(fit.local("emmeans").frame.used(offset.text)).mean())
    return Reference({name: _own_axis(known[name]) for name in names}, mean_offset)


def reference_at(fit: Fit, at: Mapping[str, object]) -> Reference:
    """The same, with the values that the user gives for some variables."""
    reference = reference_of(fit)
    axes = {}
    for name in at:
        check_predictor(fit, name, "at")
    for name, own in reference.axes.items():
        axes[name] = own if at.get(name) is None else _given_axis(own, at[name])
        if not axes[name].labels:
            raise GlmpyError(f"A saved model does not hold the many values of {name}. Give some with at=.")
    return reference._replace(axes=axes)


def cell_counts(fit: Fit, names: list[str]) -> Floats:
    """How many fitted rows have each combination of some variables' own values, with a dimension for each."""
    kept = fit.sample.kept_reference()
    if kept is not None and kept.counts is not None:
        counted = [name for name, axis in kept.axes.items() if len(axis.labels) > 1]
        wanted_first = np.moveaxis(kept.counts, [counted.index(name) for name in names], range(len(names)))
        return wanted_first.sum(axis=tuple(range(len(names), len(counted))))
    known = covariates(fit, 'weights="proportional"')
    shape = [len(known[name].factor.levels) for name in names]
    cells = np.ravel_multi_index([known[name].factor.codes for name in names], shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape).astype(float)


def _frequencies(fit: Fit, axes: list[Axis], codes: Sequence[Positions]) -> Floats:
    """For each row of the grid, how many fitted rows have its levels of some axes."""
    pairs = [(axis, own) for axis, own in zip(axes, codes) if size(axis.values) > 1]
    if any(axis.is_given for axis, _ in pairs):
        raise GlmpyError('weights="proportional" cannot average over values that at= gives.')
    if not pairs:
        return np.ones(1)
    return cell_counts(fit, [axis.name for axis, _ in pairs])[tuple(own for _, own in pairs)]


def grid_means(
    fit: Fit, scale: Scale, reference: Reference, kept: list[str], is_proportional: bool, offset: float | None
) -> Quantities:
    """For each output, the mean at each combination of the ``kept`` axes, the first varying fastest."""
    axes = reference.axes
    ordered = [axes[name] for name in dict.fromkeys([*kept, *axes])]
    shape = [size(axis.values) for axis in ordered]
    rows = math.prod(shape)
    groups = math.prod(shape[: len(kept)])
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
    added = reference.mean_offset if offset is None else offset
    weights = np.ones(rows)
    if is_proportional:
        weights *= _frequencies(fit, ordered[len(kept) :], codes[len(kept) :])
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

"""A model without its rows: what takes their place, and what is left out."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmpy.design.encoding import Encoding
from glmpy.design.reference import Axis, Reference
from glmpy.design.row_arguments import NOT_HELD, PER_ROW
from glmpy.design.saved import SavedSample
from glmpy.effects.grid import cell_counts, reference_of
from glmpy.errors import GlmpyError
from glmpy.fit.call import Call
from glmpy.fit.contract import Fit
from glmpy.formula.functions.contrasts import as_contrast
from glmpy.formula.scope import scope_keys
from glmpy.formula.user_functions import UserFunction
from glmpy.formula.values import VALUES, Factor, Value, size, take

MAX_COUNTED_CELLS = 10_000  # of the reference grid: finer counts would come near to being the rows
FEW_VALUES = 20  # a variable that is no factor of the model may keep this many, if they repeat
NO_ROWS = np.empty(0, dtype=np.intp)


class FromCaller(NamedTuple):
    """A function of the caller's, or a table as long as the data, of which only the name is saved."""

    key: str


def _saved_constant(key: str, value: object, rows: int) -> object:
    if isinstance(value, np.ufunc):
        return value if vars(np).get(value.__name__) is value else FromCaller(key)
    if isinstance(value, UserFunction) or (isinstance(value, pd.Series) and len(value) >= rows):
        return FromCaller(key)
    return value


def stripped_encoding(encoding: Encoding) -> Encoding:
    """With only what new rows need."""
    encoding = replace(encoding, spec=replace(encoding.spec, subset=None), effects=None, new_effects=None).pruned()
    rows = sum(encoding.counts)
    # A call that looks across rows has learnt its arguments whole. Without them, it refuses any rows.
    known = {key: [None] if key[0] == "rows" else value for key, value in encoding.known.items()}
    long = {key for key, value in encoding.constants.items() if isinstance(value, VALUES) and size(value) > rows}
    constants = {key: _saved_constant(key, value, rows) for key, value in encoding.constants.items() if key not in long}
    schema = replace(encoding.schema, terms=encoding.spec.terms)
    return replace(encoding, known=known, constants=constants, schema=schema, left_out=encoding.left_out | long)


def stripped_call(call: Call[Any]) -> Call[Any]:
    """Without the arguments that have a value for each row. It prints the same."""
    changes: dict[str, Any] = {
        name: NOT_HELD for name in PER_ROW if pd.api.types.is_list_like(getattr(call.rows, name))
    }
    if call.rows.contrasts:
        given = call.rows.contrasts.items()
        changes["contrasts"] = {name: own if isinstance(own, str) else as_contrast(own) for name, own in given}
    return replace(call, rows=replace(call.rows, **changes))


def _without_other_levels(value: Value) -> Value:
    if not isinstance(value, Factor):
        return value
    present = set(value.present())
    levels = [level for level in value.levels if level in present]
    originals = {level: own for level, own in (value.originals or {}).items() if level in present}
    return replace(value, codes=value.codes_in(levels), levels=levels, originals=originals or None, contrast=None)


def _saved_axis(fit: Fit, axis: Axis) -> Axis:
    """Without its values, where they are nearer to being rows than levels, as for ``I(name > "M")``."""
    nodes = fit.schema.terms.variables
    variables = fit.schema.variables
    levels = [len(own.levels) for label, own in variables.items() if axis.name in scope_keys([nodes[label]])]
    if len(axis.labels) > max([2, min(FEW_VALUES, fit.sample.size // 2), *levels]):
        axis = Axis(axis.name, take(axis.values, NO_ROWS), [])
    return axis._replace(values=_without_other_levels(axis.values))


def _saved_reference(fit: Fit) -> Reference | None:
    try:
        reference = reference_of(fit)
    except GlmpyError:  # this fit has no marginal means
        return None
    if fit.sample.kept_reference() is not None:
        return reference
    axes = {name: _saved_axis(fit, axis) for name, axis in reference.axes.items()}
    counted = [name for name, axis in axes.items() if len(axis.labels) > 1]
    is_counted = counted and math.prod(len(axes[name].labels) for name in counted) <= MAX_COUNTED_CELLS
    return Reference(axes, reference.mean_offset, cell_counts(fit, counted) if is_counted else None)


def stripped_sample(fit: Fit) -> SavedSample:
    """What is saved in place of a fit's rows."""
    sample = fit.sample
    encoding = stripped_encoding(fit.encoding)
    looked_up = {*sample.captured, *sample.columns} & scope_keys(encoding.spec.expressions)
    per_row = looked_up - encoding.constants.keys()
    examples = {name: sample.example(name) for name in sorted(per_row)}
    return SavedSample(
        encoding=encoding,
        captured=encoding.constants,
        columns=per_row,
        examples={name: _without_other_levels(take(own, NO_ROWS)) for name, own in examples.items() if own is not None},
        means=sample.column_means(),
        largest=sample.largest_response(),
        sums=sample.response_sums(),
        reference=_saved_reference(fit),
    )

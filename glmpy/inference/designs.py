"""A model's variables and its design matrix, as tables."""

import pandas as pd

from glmpy.arguments import TableLike, Variables
from glmpy.design.plain import plain_design
from glmpy.design.row_arguments import Contrasts
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.formula.conversion import as_series
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.formula.values import Matrix, Value
from glmpy.inference.prediction import as_new_data
from glmpy.limits import check_dense, check_square
from glmpy.public import public


def _as_columns(title: str, value: Value) -> dict[str, pd.Series]:
    if isinstance(value, Matrix):
        names = value.names or [""] * len(value.values)
        return {f"{title}.{name or j + 1}": as_series(value.values[j]) for j, name in enumerate(names)}
    column = as_series(value)
    return {title: column.cat.remove_unused_categories() if column.dtype == "category" else column}


@public()
def model_frame(fit: AnyFitted) -> pd.DataFrame:
    """The model's variables as evaluated, in the fitted rows. A matrix gives one column for each of its own.

    Examples
    --------
    >>> model_frame(lm("log(Ozone) ~ Wind", dataset("airquality"))).round(2).head(2)
       log(Ozone)  Wind
    0        3.71   7.4
    1        3.58   8.0
    """
    sample = unwrap(fit).local("model_frame")
    spec = sample.encoding.spec
    labels = {node.name if node.kind == "name" else label: label for label, node in spec.terms.variables.items()}
    labels |= {node.text: node.text for node in spec.terms.offsets}
    labels |= {title: node.text for title, node in (("(weights)", spec.weights), ("(offset)", spec.offset)) if node}
    columns: dict[str, pd.Series] = {}
    for title, label in labels.items():
        columns |= _as_columns(title, sample.frame.used(label))
    return pd.DataFrame(columns).set_axis(sample.labels)


@public(aliases={"object": "fit", "formula": "fit", "newdata": "data", "contrasts_arg": "contrasts"})
def model_matrix(
    fit: AnyFitted | Formula,
    data: TableLike | None = None,
    contrasts: Contrasts | None = None,
    *,
    env: Variables | None = None,
) -> pd.DataFrame:
    """The design matrix of a fit or of a formula, in the complete rows.

    Parameters
    ----------
    fit : Model or str
        A formula needs no response, and its factors keep their unused levels, as in R.
    data : table, optional
        For a fit, other rows than its own.
    contrasts, env
        For a formula, as for `lm`.

    Returns
    -------
    DataFrame
        Its ``attrs["assign"]`` gives each column's term, counted from 1, and 0 for the intercept.

    Examples
    --------
    >>> model_matrix("~ wool + tension", dataset("warpbreaks")).columns.tolist()
    ['(Intercept)', 'woolB', 'tensionM', 'tensionH']
    """
    if not isinstance(fit, Fitted):
        schema, frame = plain_design(fit, data, contrasts, env)
    elif contrasts is not None or env is not None:
        raise GlmpyError("A fit keeps its own contrasts and variables. To change them, use update().")
    elif data is None:
        schema = unwrap(fit).schema
        frame = unwrap(fit).local("model_matrix").frame
    else:
        inner = unwrap(fit)
        table = Table(as_new_data(inner, data))
        if table.lazy is not None:
            raise GlmpyError("model_matrix is not supported for a Dask table, since it would collect the rows.")
        schema = inner.schema
        frame = inner.encoding.new_frame(table)
    check_dense(frame.count, schema.width)
    check_square(schema.width, "model_matrix")
    matrix = pd.DataFrame(schema.dense_matrix(frame), frame.labels(frame.rows), schema.names, copy=False)
    matrix.attrs["assign"] = [i for i, span in enumerate(schema.spans.values(), 1 - schema.intercept) for _ in span]
    return matrix

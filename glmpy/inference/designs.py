"""A model's variables and its design matrix, as tables."""

import pandas as pd

from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.formula.conversion import as_series
from glmpy.formula.values import Matrix, Value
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


@public()
def model_matrix(fit: AnyFitted) -> pd.DataFrame:
    """The design matrix, with R's column names.

    Examples
    --------
    >>> model_matrix(lm("mpg ~ factor(cyl)", dataset("mtcars"))).head(3)
                   (Intercept)  factor(cyl)6  factor(cyl)8
    Mazda RX4              1.0           1.0           0.0
    Mazda RX4 Wag          1.0           1.0           0.0
    Datsun 710             1.0           0.0           0.0
    """
    sample = unwrap(fit).local("model_matrix")
    schema = sample.encoding.schema
    return pd.DataFrame(schema.dense_matrix(sample.frame), sample.labels, schema.names, copy=False)

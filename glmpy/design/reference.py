"""What marginal means need to know of the fitted rows."""

from typing import NamedTuple

from glmpy.arrays import Floats
from glmpy.formula.values import Value


class Axis(NamedTuple):
    """The values that one variable takes in the reference grid."""

    name: str
    values: Value
    labels: list[object]
    is_given: bool = False  # by the user, in place of the data's own


class Reference(NamedTuple):
    """An axis for each variable, and the mean of the offset that was given as an argument."""

    axes: dict[str, Axis]
    mean_offset: float
    counts: Floats | None = None  # of the rows, with a dimension for each axis that has several values

"""The small records that pass between a model and the verbs."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.fit.estimates import Estimates


class Submodels(NamedTuple):
    """The deviance and the rank of several models of the same rows."""

    deviance: Floats
    rank: Positions


class Refit(NamedTuple):
    """A fit to reweighted rows."""

    values: Floats
    converged: bool = True
    estimates: Estimates | None = None  # None if it is known to have the parent's rank


class SummaryParts(NamedTuple):
    """What `summary` has settled, for a model to print."""

    tests: pd.DataFrame
    errors: Floats
    dispersion: float
    digits: int | None
    covariance: Floats | None  # one that the caller gave
    correlation: bool = False  # whether to print that of the estimates


class PanelStyle(NamedTuple):
    """How R's diagnostic plots show a model's residuals."""

    fitted_title: str
    residual_type: str
    residual_title: str
    standardised_title: str
    is_normal: bool  # whether residuals should be normal: their Q-Q plot is then signed, and their smoother robust


RowDeviance: TypeAlias = Callable[[Floats, Floats], Floats]
DfOfContrasts: TypeAlias = Callable[[Floats], Floats]  # degrees of freedom for each row of weights on the estimates
Columns: TypeAlias = dict[str, Floats]
Statistics: TypeAlias = Callable[[], Sequence[float]]  # computed only if the test that was chosen needs them

"""The values that `lm`, `glm` and `glm_nb` add to those of every model."""

import numpy as np
import pandas as pd

from glmpy.families.family import Family
from glmpy.families.negative_binomial import NegativeBinomial
from glmpy.models.generalised.fit import FamilyFit
from glmpy.models.model import Model


class FamilyModel(Model[pd.Series]):
    """A fit from `lm`, `glm` or `glm_nb`. See `Model`."""

    _described_as = "a fit from lm, glm or glm_nb"
    _fit: FamilyFit

    @property
    def family(self) -> Family:
        """The error distribution, with its link."""
        return self._fit.family

    @property
    def theta(self) -> float:
        """The negative binomial's shape."""
        if not isinstance(self.family, NegativeBinomial):
            raise AttributeError("Only a negative binomial fit has a theta.")
        return self.family.theta

    @property
    def history(self) -> pd.DataFrame:
        """The ``cost``, half the deviance plus half any penalty, and the coefficients at each iteration."""
        steps = self._fit.solution.history
        estimates = self._fit.estimates
        rows = [[step.cost, *np.where(estimates.aliased, np.nan, step.coef)] for step in steps]
        columns = ["cost", *("`cost`" if name == "cost" else name for name in estimates.names)]
        return pd.DataFrame(rows, pd.Index([step.number for step in steps], name="iteration"), columns)

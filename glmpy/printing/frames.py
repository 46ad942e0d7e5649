"""Results that are pandas objects with R's habits."""

from typing import Any

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError


class CoefficientSeries(pd.Series):
    """A Series by coefficient name. It refuses a number, which R counts from 1 and Python from 0."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            raise GlmpyError(
                "Pick a coefficient by name, or by position with .iloc, which counts from 0: "
                f"R's [{key}] is .iloc[{key - 1}]."
            )
        return super().__getitem__(key)

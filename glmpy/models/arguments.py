"""Arguments that several models share: starting values, and when to stop iterating."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import Count, Number, Positive, Whole, as_floats
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Estimator
from glmpy.formula.terms import Grammar

_CONTROLS: dict[str, Number | Whole] = {"epsilon": Number(above=0), "maxit": Whole(at_least=1)}


def _control(value: object, what: str) -> dict[str, float]:
    if isinstance(value, Mapping):
        given = {key: own for key, own in value.items() if not (key == "trace" and own is False)}
        if given.keys() <= _CONTROLS.keys():
            return {key: _CONTROLS[key](own, f"control's {key}") for key, own in given.items()}
    raise GlmpyError('control must be a dict such as {"epsilon": 1e-10, "maxit": 50}.')


Control: TypeAlias = Annotated[Mapping[str, float], _control]
Start: TypeAlias = Annotated[ArrayLike | Mapping[str, float], lambda value, what: deepcopy(value)]


@dataclass(frozen=True, kw_only=True)
class IterativeEstimator(Estimator):
    """A model that is fitted by iteration."""

    start: Start | None = None
    epsilon: Positive | None = None
    maxit: Count | None = None
    control: Control | None = None

    grammar = Grammar(has_fixed_effects=True)

    @property
    def tolerance(self) -> float | None:
        """``epsilon``, given by itself or in ``control``."""
        return self.epsilon or (self.control or {}).get("epsilon")

    @property
    def most_iterations(self) -> int | None:
        """``maxit``, given by itself or in ``control``."""
        return self.maxit or int((self.control or {}).get("maxit", 0)) or None

    def updated(self, changes: Mapping[str, Any]) -> Self:
        replaced_by_control: dict[str, Any] = dict.fromkeys(changes.get("control") or ())
        return super().updated(replaced_by_control | dict(changes))

    def for_other_terms(self) -> Self:
        return replace(self, start=None)

    def starting_values(self, names: list[str]) -> Floats | None:
        """``start`` as one number for each parameter, whether it was given in order or by name."""
        start = self.start
        if start is None:
            return None
        refusal = GlmpyError(f"start needs {len(names)} finite numbers, one for each of {listing(names)}.")
        if isinstance(start, Mapping) or (isinstance(start, pd.Series) and set(start.index) == set(names)):
            if not all(name in start for name in names):
                raise refusal
            start = [start[name] for name in names]
        try:
            values = as_floats(start, "start").ravel()
        except GlmpyError:
            raise refusal from None
        if len(values) != len(names) or np.isinf(values).any():
            raise refusal
        return np.nan_to_num(values)  # NaN is an aliased coefficient of an earlier fit

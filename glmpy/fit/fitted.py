"""A fit as the user holds it: its values, and nothing of how it was made."""

from functools import partial
from typing import Any, Generic, NoReturn, TypeVar

import pandas as pd

from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit, predictions
from glmpy.fit.needs import Need
from glmpy.printing.frames import NamedMatrix
from glmpy.printing.layout import for_console, with_notes
from glmpy.printing.markup import Printed
from glmpy.versions import Stamped

Shape = TypeVar("Shape", pd.Series, pd.DataFrame)  # of coefficients and per-row results: a table if there are classes


class ReadOnlyError(GlmpyError, AttributeError):
    """An attempt to change a fit."""


class Fitted(Stamped, Printed, Generic[Shape]):
    """The values that every model has. `glmpy.Model` adds the verbs as methods."""

    _described_as = "a fitted model"
    _fit: Fit
    _path: pd.DataFrame | None

    def __init__(self, fit: Fit, path: pd.DataFrame | None = None) -> None:
        vars(self).update(_fit=fit, _path=path)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise ReadOnlyError(f"A fit cannot be changed, so {name} cannot be set. For another fit, use update().")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        return for_console(with_notes(self._fit.print_lines(), self._fit.notes()))

    @property
    def call(self) -> str:
        """The call, as R prints it."""
        return str(self._fit.call)

    @property
    def formula(self) -> str:
        """The formula as R prints it, with ``.`` written out."""
        return self._fit.formula

    @property
    def coef(self) -> Shape:
        """The coefficients; NaN where aliased."""
        return self._fit.labelled(self._fit.estimates.reported)

    @property
    def se(self) -> Shape:
        """The standard errors."""
        return self._fit.labelled(self._fit.estimates.errors())

    @property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance."""
        estimates = self._fit.estimates
        names = estimates.names if estimates.is_all_covaried else estimates.names[estimates.covaried]
        return NamedMatrix(estimates.covariance(), names.view(), names.view(), copy=False)

    def _predicted(self, type: str) -> Shape:
        scale = self._fit.scale(type)
        return self._fit.sample.per_row(partial(predictions, self._fit.estimates, scale), scale.outputs)

    @property
    def linear_predictors(self) -> Shape:
        """The fit on the scale of the link, offset included."""
        return self._predicted("link")

    @property
    def fitted(self) -> Shape:
        """The fitted means or probabilities."""
        return self._predicted("response")

    coefficients, fitted_values = coef, fitted

    @property
    def y(self) -> Shape:
        """The response as it was modelled: 0 or 1 for a class, and a proportion for counts of classes."""
        return self._fit.sample.per_row(lambda block: block.y * 1.0, self._fit.scale("response").outputs)

    @property
    def prior_weights(self) -> pd.Series:
        """The weights, times the totals of a response of counts."""
        return self._fit.sample.per_row(Block.weights)

    @property
    def deviance(self) -> float:
        """The residual deviance; for `lm`, the residual sum of squares."""
        return self._fit.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset."""
        return self._fit.null_deviance

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self._fit.rank

    @property
    def edf(self) -> float:
        """The effective degrees of freedom: the rank, unless the fit is penalised."""
        return self._fit.edf

    @property
    def df_residual(self) -> float:
        """The degrees of freedom of the deviance."""
        return self._fit.df_residual

    @property
    def df_null(self) -> float:
        """The degrees of freedom of the null deviance."""
        return self._fit.df_null

    @property
    def dispersion(self) -> float:
        """1 where the model fixes it, else Pearson's statistic over `df_residual`."""
        return self._fit.estimates.dispersion

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return self._fit.criterion(2)

    @property
    def iter(self) -> int:
        """The number of iterations."""
        return self._fit.iterations

    @property
    def converged(self) -> bool:
        """Whether the coefficients are at a finite optimum."""
        return self._fit.converged

    @property
    def separation(self) -> pd.Series:
        """+1 or -1 for each coefficient that has no finite estimate; empty otherwise."""
        signs = self._fit.estimates.runs_off
        return pd.Series(signs[signs != 0], self._fit.estimates.names[signs != 0])

    @property
    def path(self) -> pd.DataFrame | None:
        """For a model that `step` chose, one row for each step: R's ``$anova``."""
        return None if self._path is None else self._path.copy()


AnyFitted = Fitted[Any]
F = TypeVar("F", bound=AnyFitted)


def unwrap(fit: AnyFitted, verb: str = "", *needs: Need) -> Fit:
    """The fit behind the user's object, once it has agreed to meet a verb's needs."""
    fit._fit.require(verb, *needs)
    return fit._fit

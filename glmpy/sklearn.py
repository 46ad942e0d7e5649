"""scikit-learn estimators that take a formula. They need the ``sklearn`` extra."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from glmpy.arguments import Variables
from glmpy.arrays import Floats
from glmpy.design.encoding import Unseen
from glmpy.errors import GlmpyError, optional
from glmpy.families.catalog import FamilyLike, as_family
from glmpy.fit.scales import every_class
from glmpy.formula.tables import Table, is_table
from glmpy.formula.terms import sides, with_tilde
from glmpy.models.glm import glm
from glmpy.models.model import Model
from glmpy.models.multinomial import multinom

optional("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402 (after the check above)
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data  # noqa: E402


class _FormulaEstimator(BaseEstimator, ABC):
    """Turns scikit-learn's X and y into a table and a formula."""

    formula: str
    env: Variables | None
    unseen: Unseen
    fit_: Model[Any]

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """The columns of an array are x0, x1 and so on, as scikit-learn names them."""
        if is_table(X) and hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = Table(X).to_pandas()
        else:
            table = pd.DataFrame(validate_data(self, X, reset=reset, dtype="numeric"))
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(table.shape[1])])
        return table.set_axis(names, axis=1).reset_index(drop=True)

    @abstractmethod
    def _fit_table(self, formula: str, table: pd.DataFrame, y: NDArray[Any], weights: Floats | None) -> Model[Any]:
        """Fit a formula whose response is the variable ``.y``."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the formula. Its levels, knots and centres are learnt from these rows alone."""
        one_sided = with_tilde(self.formula)
        if sides(one_sided)[0] is not None:
            raise GlmpyError(f'The response is y, so give a one-sided formula such as "~ a + b", not "{self.formula}".')
        table = self._table(X, reset=True)
        if Table(table).find(".y") is not None:
            raise GlmpyError("X has a column that a formula would take for the response, .y. Rename it.")
        if y is None:
            raise GlmpyError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        response = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if len(response) != len(table) or (weights is not None and weights.shape != response.shape):
            raise GlmpyError(f"y and any sample_weight need one value for each of the {len(table)} rows of X.")
        if weights is not None and not weights.any():
            raise GlmpyError("Every sample_weight is zero. Give some row a weight that is not zero.")
        self.fit_ = self._fit_table(f".y {one_sided}", table, response, weights)
        return self

    def _options(self, y: object, weights: Floats | None) -> dict[str, Any]:
        return {"weights": weights, "na_action": "fail", "env": {**(self.env or {}), ".y": y}}

    def _means(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.array(self.fit_.predict(self._table(X, reset=False), "response", unseen=self.unseen), dtype=float)


class FormulaRegressor(RegressorMixin, _FormulaEstimator):
    """`glm` as a regressor.

    Parameters
    ----------
    formula : str
        One-sided, in the columns of X. Those of an array are ``x0``, ``x1`` and so on.
    family : str or family
    env : dict, optional
        Your own functions and constants that the formula uses.
    unseen : {"error", "na"}
        As for `predict`.

    Attributes
    ----------
    fit_ : Model

    Examples
    --------
    >>> from glmpy.sklearn import FormulaRegressor
    >>> cars = dataset("mtcars")
    >>> model = FormulaRegressor("~ log(wt)", family="Gamma").fit(cars[["wt"]], cars["mpg"])
    >>> list(model.fit_.coef.index), model.predict(cars[["wt"]]).shape
    (['(Intercept)', 'log(wt)'], (32,))
    """

    def __init__(
        self,
        formula: str = "~ .",
        family: FamilyLike = "gaussian",
        *,
        env: Variables | None = None,
        unseen: Unseen = "error",
    ) -> None:
        self.formula = formula
        self.family = family
        self.env = env
        self.unseen = unseen

    def _fit_table(self, formula: str, table: pd.DataFrame, y: NDArray[Any], weights: Floats | None) -> Model[Any]:
        return glm(formula, table, self.family, **self._options(y.astype(float), weights))

    def predict(self, X: Any) -> Floats:
        """The predicted means."""
        return self._means(X)


class FormulaClassifier(ClassifierMixin, _FormulaEstimator):
    """A classifier: `glm` for two classes, and `multinom` for more.

    Parameters
    ----------
    formula, env
        As for `FormulaRegressor`.
    family : str or family
        For two classes, a binomial family with any link. More classes take only the default.

    Attributes
    ----------
    fit_ : Model
    classes_ : array

    Examples
    --------
    >>> from glmpy.sklearn import FormulaClassifier
    >>> cars = dataset("mtcars")
    >>> model = FormulaClassifier("~ wt").fit(cars[["wt"]], cars["gear"])
    >>> model.classes_.tolist(), model.predict_proba(cars[["wt"]]).shape
    ([3, 4, 5], (32, 3))
    """

    unseen: Unseen = "error"  # a class cannot be NaN

    def __init__(self, formula: str = "~ .", family: FamilyLike = "binomial", *, env: Variables | None = None) -> None:
        self.formula = formula
        self.family = family
        self.env = env

    def _fit_table(self, formula: str, table: pd.DataFrame, y: NDArray[Any], weights: Floats | None) -> Model[Any]:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        family, count = as_family(self.family), len(self.classes_)
        if count == 1:
            raise GlmpyError(f"y has only one class, {self.classes_[0]}. A classifier needs two.")
        if not family.takes_classes or (count > 2 and family != as_family("binomial")):
            raise GlmpyError(f'{family!r} does not suit {count} classes. Use family="binomial".')
        options = self._options(pd.Categorical.from_codes(codes, pd.Index(self.classes_)), weights)
        return glm(formula, table, family, **options) if count == 2 else multinom(formula, table, **options)

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities, with a column for each of ``classes_``."""
        return every_class(self._means(X).T).T

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest classes."""
        probabilities = self.predict_proba(X)
        if np.isnan(probabilities).any():
            raise GlmpyError("Some rows of X have missing values, or cannot be estimated, so they have no class.")
        return self.classes_[probabilities.argmax(axis=1)]

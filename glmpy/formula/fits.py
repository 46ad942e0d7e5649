"""Another fit's results inside a formula, as in ``abs(residuals(m)) ~ fitted(m)``."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.formula.syntax import Node

_FUNCTIONS = ["residuals", "resid", "fitted", "fitted.values", "predict", "weights", "hatvalues"]
_FUNCTIONS += ["rstandard", "rstudent", "cooks.distance", "cooks_distance"]
# As in R, a component may be abbreviated, and a glm's own residuals are the working ones.
_COMPONENTS = {"residuals": ("residuals", "working"), "fitted.values": ("fitted", None)}
_COMPONENTS["linear.predictors"] = ("predict", "link")


class FitSource(ABC):
    """A fit, as a formula sees it."""

    @abstractmethod
    def _per_row(self, verb: str, type: str | None) -> pd.Series | pd.DataFrame:
        """A verb's result for the fitted rows."""


class FitRequest(NamedTuple):
    """An expression that would be a result of a fit, if ``name`` stands for one."""

    name: str
    verb: str
    type: str | None

    @classmethod
    def of(cls, node: Node) -> "FitRequest | None":
        """None if the expression has no such form."""
        if node.kind not in ("call", "index") or not node.args or node.args[0].kind != "name":
            return None
        fit, *others = node.args
        if node.kind == "index" and node.name == "$":
            found = [own for key, own in _COMPONENTS.items() if key.startswith(others[0].name.replace("_", "."))]
            return cls(fit.name, *found[0]) if len(found) == 1 else None
        is_plain = not others or (len(others) == 1 and others[0].kind == "string" and node.keywords[1] in ("", "type"))
        if not (node.calls(*_FUNCTIONS) and is_plain):
            return None
        return cls(fit.name, node.name.removesuffix(".values").replace(".", "_"), others[0].name if others else None)

    def answer(self, fit: FitSource, index: pd.Index | None) -> pd.Series | pd.DataFrame:
        """The result in the rows ``index``. A row that the fit left out is missing."""
        result = fit._per_row(self.verb, self.type)
        if not isinstance(result, pd.Series | pd.DataFrame):
            raise GlmpyError(f"{self.name} is a fit on Dask. Assign its result to a column first.")
        if index is None or result.index.equals(index):
            return result
        if result.index.is_unique and (result.index.isin(index).all() or index.isin(result.index).all()):
            return result.reindex(index)
        raise GlmpyError(f"the rows of {self.name} do not have the labels of this model's rows.")

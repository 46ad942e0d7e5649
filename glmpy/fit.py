"""A fitted model: its call, its rows and its solution. Everything else is computed on first use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arrays import Array, Mask
from glmpy.design.model import Encoding, LocalSample, Sample
from glmpy.design.schema import Schema
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.families.variances import Overdispersed
from glmpy.formula.syntax import name_node as name
from glmpy.formula.syntax import parse
from glmpy.formula.tables import Table
from glmpy.formula.terms import has_dot
from glmpy.printing.layout import wrap_code
from glmpy.solvers import measures
from glmpy.solvers.negative_binomial import MAX_THETA
from glmpy.solvers.penalty import Penalty
from glmpy.solvers.problem import Problem, Solution, means_at


class Named(pd.Series):
    """A Series by coefficient name. It refuses a number, which R counts from 1 and Python from 0."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            raise GlmpyError(
                f"Pick a coefficient by name, or by position with .iloc, which counts from 0: "
                f"R's [{key}] is .iloc[{key - 1}]."
            )
        return super().__getitem__(key)


def _argument(key: str, value: Any) -> str:
    if isinstance(value, str):
        return parse(value).text if key in ("weights", "offset", "subset") else f'"{value}"'
    if isinstance(value, dict) and all(isinstance(item, str) for item in value.values()):
        return "list(" + ", ".join(f'{name(k).text} = "{v}"' for k, v in value.items()) + ")"
    return key if value is ... or pd.api.types.is_list_like(value) else repr(value)


@dataclass(frozen=True)
class Call:
    """How a model was asked for. ``options`` holds the arguments that were given."""

    kind: str  # lm, glm or glm_nb
    formula: str
    family: Family
    options: Mapping[str, Any]
    data_name: str | None = None

    def __str__(self) -> str:
        parts: dict[str, Any] = {
            "formula": parse(self.formula).text,
            "family": self.kind == "glm" and repr(self.family),
        }
        parts |= {"data": self.data_name, **{key: _argument(key, value) for key, value in self.options.items()}}
        texts = [f"{key.replace('_', '.')} = {text}" for key, text in parts.items() if text]
        return wrap_code(f"{self.kind.replace('_', '.')}({', '.join(texts)})")

    @property
    def penalty(self) -> Penalty | None:
        """The ridge or the prior."""
        return self.options.get("penalty") or self.options.get("prior")

    @property
    def dispersion_is_one(self) -> bool:
        """Whether the family fixes the dispersion."""
        return self.kind == "glm_nb" or self.family.name in ("binomial", "poisson")


def _positive(block: Block) -> Block:
    return block if block.w is None or block.w.all() else block.take(block.w.nonzero()[0])


def pose(sample: Sample, family: Family, options: Mapping[str, Any]) -> Problem:
    """The problem that a sample's rows of positive weight pose."""
    encoding = sample.encoding
    rows = sample.rows.map(_positive) if encoding.weightless else sample.rows
    return Problem(
        rows, family, len(encoding.schema.names), encoding.size, options.get("epsilon"), options.get("maxit")
    )


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The values of a fitted model. `Model` adds the verbs as methods."""

    call: Call
    family: Family
    sample: Sample
    solution: Solution
    table: Table | None  # the whole table, for verbs that add variables; never pickled
    theta_se: float = np.nan
    path: Any = None  # the steps that `step` took

    def __getstate__(self) -> dict[str, Any]:
        if not isinstance(self.sample, LocalSample):
            _ = self.null_deviance, self.log_likelihood  # the rows stay behind
        return {key: value for key, value in vars(self).items() if key != "problem"} | {"table": None}

    @cached_property
    def problem(self) -> Problem:
        """The rows, family, weights and offset: every refit starts here."""
        return pose(self.sample, self.family, self.call.options)

    @property
    def encoding(self) -> Encoding:
        """How rows become blocks."""
        return self.sample.encoding

    @property
    def schema(self) -> Schema:
        """The terms and their columns."""
        return self.sample.encoding.schema

    @cached_property
    def names(self) -> pd.Index:
        """The coefficients' names."""
        return pd.Index(self.schema.names, dtype="str")

    @cached_property
    def aliased(self) -> Mask:
        """Which columns the earlier ones give."""
        aliased = np.ones(len(self.solution.coef), dtype=bool)
        aliased[self.solution.triangle.kept] = False
        return aliased

    @cached_property
    def has_error(self) -> Mask:
        """Which coefficients have a standard error: those estimated at a finite optimum."""
        signs = self.solution.separation
        return ~self.aliased & (self.solution.converged or self.theta_unbounded if signs is None else signs == 0)

    @property
    def theta_unbounded(self) -> bool:
        """Whether `glm_nb` found no overdispersion, so that the fit is a Poisson fit."""
        return self.call.kind == "glm_nb" and self.theta >= MAX_THETA

    def local(self, verb: str) -> LocalSample:
        """The rows, for a verb that needs them in memory."""
        if not isinstance(self.sample, LocalSample):
            raise GlmpyError(
                f"{verb} is not supported for a fit on Dask, since it would collect the rows. "
                "Fit a sample in memory for it."
            )
        return self.sample

    def named(self, values: Array) -> pd.Series:
        """One value for each coefficient."""
        return Named(values, self.names.view(), copy=False)

    def covariance(self, dispersion: float) -> Array:
        """The coefficients' covariance, NaN where they have no standard error."""
        T = np.where(self.has_error[:, None], self.solution.triangle.whitener, np.nan)
        return dispersion * (T @ T.T) if T.shape[1] else np.full((len(T), len(T)), np.nan)

    @property
    def formula(self) -> str:
        """The formula as R prints it, with ``.`` written out."""
        terms = self.schema.terms
        return terms.text() if has_dot(self.call.formula) else parse(self.call.formula).text

    @property
    def coef(self) -> pd.Series:
        """The coefficients; NaN where aliased."""
        return self.named(np.where(self.aliased, np.nan, self.solution.coef))

    @property
    def se(self) -> pd.Series:
        """The standard errors."""
        T = self.solution.triangle.whitener
        return self.named(np.where(self.has_error, np.sqrt(self.dispersion * (T * T).sum(axis=1)), np.nan))

    @property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance."""
        return pd.DataFrame(self.covariance(self.dispersion), self.names.view(), self.names.view(), copy=False)

    @property
    def linear_predictors(self) -> pd.Series:
        """The fit on the scale of the link, offset included."""
        return self.sample.per_row(partial(Block.predictor, coef=self.solution.coef))

    @property
    def fitted(self) -> pd.Series:
        """The fitted means."""
        return self.sample.per_row(partial(means_at, self.family, self.solution.coef))

    @property
    def y(self) -> pd.Series:
        """The response as it was modelled: 0 or 1 for classes, a proportion for ``cbind``."""
        return self.sample.per_row(lambda block: block.y)

    @property
    def prior_weights(self) -> pd.Series:
        """The weights, times the totals of a ``cbind`` response."""
        return self.sample.per_row(Block.weights)

    @property
    def deviance(self) -> float:
        """The residual deviance; for `lm`, the residual sum of squares."""
        return self.solution.deviance

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset."""
        return measures.null_deviance(self.problem, self.schema.terms.intercept, bool(self.encoding.spec.offsets))

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return len(self.solution.triangle.kept)

    @cached_property
    def edf(self) -> float:
        """The effective degrees of freedom: the rank, unless the fit is penalised."""
        return measures.effective_df(self.solution)

    @property
    def df_residual(self) -> float:
        """The rows of positive weight, less `edf`."""
        return self.encoding.size - self.edf

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the null deviance."""
        return self.encoding.size - self.schema.terms.intercept

    @cached_property
    def dispersion(self) -> float:
        """1 where the family fixes it, else Pearson's statistic over `df_residual`."""
        if given := self.call.penalty and self.call.penalty.dispersion:
            return given
        if self.call.dispersion_is_one:
            return 1.0
        return measures.pearson(self.problem, self.solution) / self.df_residual if self.df_residual > 0 else np.nan

    @cached_property
    def log_likelihood(self) -> float:
        """NaN for a quasi family."""
        return measures.log_likelihood(self.problem, self.solution)

    @property
    def parameters(self) -> float:
        """What AIC counts: the coefficients, and a dispersion or theta that was estimated."""
        return self.edf + self.family.scale_parameters + (self.call.kind == "glm_nb")

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def iter(self) -> int:
        """The number of iterations."""
        return self.solution.iterations

    @property
    def converged(self) -> bool:
        """Whether the coefficients are at a finite optimum."""
        return bool(self.solution.converged)

    @property
    def theta(self) -> float:
        """The negative binomial's shape."""
        if not isinstance(self.family.variance, Overdispersed):
            raise AttributeError("Only a negative binomial fit has a theta.")
        return self.family.variance.theta

    @property
    def separation(self) -> pd.Series:
        """+1 or -1 for each coefficient that has no finite estimate; empty otherwise."""
        signs = np.zeros(len(self.names), int) if self.solution.separation is None else self.solution.separation
        return pd.Series(signs[signs != 0], self.names[signs != 0])

    @property
    def history(self) -> pd.DataFrame:
        """The ``cost``, half the deviance plus half any penalty, and the coefficients at each iteration."""
        steps = self.solution.history
        rows = [[cost, *np.where(self.aliased, np.nan, coef)] for _, cost, coef in steps]
        columns = ["cost", *("`cost`" if label == "cost" else label for label in self.names)]
        return pd.DataFrame(rows, pd.Index([step[0] for step in steps], name="iteration"), columns)

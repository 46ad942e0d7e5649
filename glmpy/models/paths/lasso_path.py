"""A path of the elastic net as the user holds it, with its own verbs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import Numbers
from glmpy.arrays import Floats
from glmpy.design.encoding import Unseen
from glmpy.design.sample import Labels
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.fit.scales import every_class
from glmpy.inference.prediction import labels_at
from glmpy.models.paths.data import Design, MatrixOrFormula, NewX, ResponseOrTable
from glmpy.models.paths.responses import PathFamily
from glmpy.plots.canvas import AxesLike
from glmpy.plots.paths import plot_coefficient_paths
from glmpy.printing.frames import NamedMatrix, NamedVector
from glmpy.printing.layout import for_console, with_notes
from glmpy.printing.markup import Printed, Text
from glmpy.printing.numbers import format_number, round_to, signif
from glmpy.printing.tables import anova_table
from glmpy.public import HasOwnVerbs, public
from glmpy.versions import Stamped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathPrediction: TypeAlias = Literal["link", "response", "coefficients", "nonzero", "class"]
NO_TESTS = (
    "a penalised path has no standard errors or p-values: its estimates are shrunk on purpose, and the same data "
    "chose its columns, so the usual formulas would overstate the evidence. Judge it by cv_glmnet."
)
SAME_LAMBDA = 1e-12  # as a share: an s this near to a lambda of the grid is that lambda
DIGITS = 4


def as_lambdas(values: Numbers, what: str) -> Floats:
    """One or more penalties, checked."""
    lambdas = np.asarray(values, dtype=float).ravel()
    if not (len(lambdas) and (np.isfinite(lambdas) & (lambdas >= 0)).all()):
        raise GlmpyError(f"{what} must be one or more finite numbers, none of them negative.")
    return lambdas


def linear_predictors(coefs: Floats, block: Block) -> Floats:
    """Predictors by lambdas by rows, from coefficients that are lambdas by predictors by columns."""
    lambdas, predictors, width = coefs.shape
    eta = block.design.times(coefs.reshape(-1, width)).reshape(lambdas, predictors, block.size)
    return (eta if block.offset is None else eta + block.offset).swapaxes(0, 1)


def _predictions(family: PathFamily, type: str, coefs: Floats, block: Block) -> Floats:
    values = linear_predictors(coefs, block)
    if type != "link":
        values = family.means(values)
    if type == "class":
        return np.where(np.isnan(values[0]), np.nan, every_class(values).argmax(axis=0))
    return values.swapaxes(0, 1).reshape(len(coefs) * len(values), block.size)


def _off_the_grid(lambda_: float, above: int) -> NoReturn:
    raise GlmpyError(
        f"s={lambda_:g} is not on the grid, and solving it needs the rows, which a saved path does not hold. "
        "Take s from its lambda_, or save a path whose lambda_ has this value."
    )


def _without_arguments(x: Any, y: Any) -> NoReturn:
    raise GlmpyError("A saved path cannot be fitted to other rows. Call glmnet with them.")


@dataclass(frozen=True, eq=False, repr=False)
class LassoPath(Stamped, HasOwnVerbs, Printed):
    """What `glmnet` returns."""

    call: str
    lambda_: Floats
    dev_ratio: Floats
    nulldev: float
    _size: int
    _coefs: Floats  # lambdas by predictors by columns
    _design: Design
    _family: PathFamily
    _classes: list[object]
    _solve: Callable[[float, int], Floats] = field(default=_off_the_grid)  # at a lambda, from a place on the grid
    _refit: Callable[[Any, Any], "LassoPath"] = field(default=_without_arguments)

    _described_as = "a penalised path"
    _lacks = NO_TESTS[0].upper() + NO_TESTS[1:]

    def __post_init__(self) -> None:
        for values in (self.lambda_, self.dev_ratio, self._coefs):
            values.flags.writeable = False

    @property
    def _slopes(self) -> Floats:
        return self._coefs[:, :, int(self._design.has_ones) :]

    @property
    def df(self) -> Floats:
        """For each lambda, how many columns have a coefficient that is not zero."""
        return np.count_nonzero(self._slopes.any(axis=1), axis=1)

    @property
    def a0(self) -> pd.Series | pd.DataFrame:
        """The intercepts."""
        return self.coef().iloc[0] * self._design.has_ones

    @property
    def beta(self) -> pd.DataFrame:
        """The other coefficients."""
        return self.coef().iloc[int(self._design.has_ones) :]

    def _lines(self) -> list[str]:
        explained = round_to((100 * self.dev_ratio).tolist(), 2)
        columns = {"Df": self.df, "%Dev": explained, "Lambda": [signif(own, DIGITS) for own in self.lambda_]}
        return ["", f"Call:  {self.call} ", "", *anova_table(pd.DataFrame(columns, range(1, len(explained) + 1)))]

    def __repr__(self) -> str:
        return for_console(self._lines())

    def summary(self) -> Text:
        """The printed table, and why it has no tests."""
        return Text(with_notes(self._lines(), [NO_TESTS]))

    def nobs(self) -> int:
        """The number of rows with a positive weight."""
        return self._size

    def deviance(self) -> Floats:
        """The deviance at each lambda."""
        return (1 - self.dev_ratio) * self.nulldev

    def _at(self, s: Numbers | None) -> tuple[Floats, list[str] | None]:
        """The coefficients at some lambdas, with R's names for those; no names for a single number."""
        if s is None:
            return self._coefs, [f"s{i}" for i in range(len(self.lambda_))]
        lambdas = as_lambdas(s, "s")
        coefs = []
        for lambda_ in lambdas.tolist():
            above = max(int(np.count_nonzero(self.lambda_ >= lambda_ * (1 - SAME_LAMBDA))) - 1, 0)
            is_on_grid = abs(self.lambda_[above] - lambda_) <= SAME_LAMBDA * lambda_
            coefs.append(self._coefs[above] if is_on_grid else self._solve(lambda_, above))
        return np.array(coefs), [f"s={format_number(own)}" for own in lambdas] if np.ndim(s) else None

    def _columns(self, names: list[str] | None) -> Labels:
        if self._coefs.shape[1] == 1:
            return names
        return self._classes if names is None else pd.MultiIndex.from_product([names, self._classes])

    @public()
    def coef(self, s: Numbers | None = None, exact: bool = True) -> Any:
        """The coefficients at the lambdas ``s``, by default the whole grid's. See `glmnet`."""
        coefs, names = self._at(s)
        columns = self._columns(names)
        rows = list(self._design.names)
        if columns is None:
            return NamedVector(coefs[0, 0], rows)
        return NamedMatrix(coefs.reshape(-1, len(rows)).T, rows, columns, copy=True)

    @public(aliases={"newdata": "newx"})
    def predict(
        self,
        newx: NewX | None = None,
        s: Numbers | None = None,
        type: PathPrediction = "link",
        exact: bool = True,
        newoffset: Numbers | None = None,
        *,
        x: MatrixOrFormula | None = None,
        y: ResponseOrTable | None = None,
        unseen: Unseen = "error",
    ) -> Any:
        """Predictions at the lambdas ``s``. With ``x`` and ``y``, as in R, they are of a new fit to those."""
        if x is not None or y is not None:
            return self._refit(x, y).predict(newx, s, type, newoffset=newoffset, unseen=unseen)
        if type == "coefficients":
            return self.coef(s)
        coefs, names = self._at(s)
        if type == "nonzero":
            first = int(self._design.has_ones)
            found = [[self._design.names[first + j] for j in np.flatnonzero(own[:, first:].any(0))] for own in coefs]
            return found[0] if names is None else dict(zip(names, found))
        if type == "class" and not self._classes:
            raise GlmpyError('type="class" needs the family "binomial" or "multinomial".')
        work = partial(_predictions, self._family, type, coefs)
        columns = names if type == "class" else self._columns(names)
        result = self._design.apply(work, columns, newx, newoffset, unseen)
        if type != "class":
            return result
        as_classes = partial(labels_at, self._classes)
        return as_classes(result) if names is None else result.apply(as_classes)

    def tidy(self) -> pd.DataFrame:
        """broom's table, with a row for each coefficient that is not zero at each lambda."""
        step, predictor, column = np.nonzero(self._coefs)
        columns = {"term": np.array(self._design.names)[column], "step": step + 1}
        columns |= {"estimate": self._coefs[step, predictor, column], "lambda": self.lambda_[step]}
        table = pd.DataFrame(columns | {"dev_ratio": self.dev_ratio[step]})
        if self._coefs.shape[1] > 1:
            table.insert(0, "class", pd.Index(self._classes)[predictor])
        return table

    @public()
    def plot(
        self,
        xvar: Literal["lambda", "norm", "dev"] = "lambda",
        label: bool = False,
        sign_lambda: Literal[-1, 1] = -1,
        ax: AxesLike | None = None,
    ) -> "Figure":
        """The path of each coefficient, with a panel for each class. ``label`` names the paths."""
        titles: Sequence[str] = ["Coefficients"]
        if self._coefs.shape[1] > 1:
            titles = [f"Coefficients: Response {own}" for own in self._classes]
        along = {
            "lambda": lambda: log_lambda_axis(self.lambda_, sign_lambda),
            "norm": lambda: pd.Series(np.abs(self._slopes).sum(axis=(1, 2)), name="L1 Norm"),
            "dev": lambda: pd.Series(self.dev_ratio, name="Fraction Deviance Explained"),
        }[xvar]()
        names = self._design.names[int(self._design.has_ones) :] if label else None
        return plot_coefficient_paths(along, self._slopes, titles, names, ax)


def log_lambda_axis(lambdas: Floats, sign: int) -> pd.Series:
    """The places of some lambdas along a plot, named for the axis. A lambda of zero has none."""
    logarithms = np.log(lambdas, out=np.full(len(lambdas), np.nan), where=lambdas > 0)
    return pd.Series(sign * logarithms, name="−Log(λ)" if sign < 0 else "Log(λ)")

"""The result of `regsubsets` as the user holds it, with its own verbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from glmpy.arguments import Count, as_list
from glmpy.arrays import Floats, Mask, Positions
from glmpy.design.encoding import Unseen
from glmpy.errors import GlmpyError
from glmpy.models.paths.data import Design, NewX
from glmpy.plots.canvas import AxesLike
from glmpy.plots.subsets import plot_subsets
from glmpy.printing.frames import NamedVector
from glmpy.printing.layout import for_console, matrix
from glmpy.printing.markup import Printed
from glmpy.public import HasOwnVerbs, public
from glmpy.versions import Stamped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Sizes = Count | Sequence[Count]


@dataclass(frozen=True, eq=False, repr=False)
class SubsetsSummary(Printed):
    """The summary of `regsubsets`. Each of its values has a row for each subset, labelled by its size."""

    which: pd.DataFrame
    rss: pd.Series
    rsq: pd.Series
    adjr2: pd.Series
    cp: pd.Series
    bic: pd.Series
    outmat: pd.DataFrame
    _heading: list[str]

    def __repr__(self) -> str:
        stars = [[f'"{mark}"' for mark in column] for _, column in self.outmat.items()]
        return for_console([*self._heading, *matrix(list(self.outmat.index), list(self.outmat), stars, left=True)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subsets(Stamped, HasOwnVerbs, Printed):
    """What `regsubsets` returns. Its arrays have a row for each subset."""

    call: str
    design: Design
    method: str
    nbest: int
    forced: Mask  # for each column but the intercept: whether it is forced in, and whether out
    members: Mask
    coefs: Floats
    rss: Floats
    null_rss: float
    error_variance: float  # of the model with every column
    size: int

    _described_as = "a result of regsubsets"
    _lacks = "Fit the subset that you choose with lm. Its p-values will then ignore that the data chose it."

    @property
    def _intercept(self) -> bool:
        return self.design.has_ones and bool(self.members[0, 0])

    @property
    def _sizes(self) -> Positions:
        return self.members.sum(axis=1) - self._intercept

    @property
    def _order(self) -> Positions:
        """The columns as leaps shows them: any intercept, those forced in, the free ones, and those forced out."""
        slopes = self.design.has_ones + np.argsort(self.forced @ [-1, 1], kind="stable")
        return np.append(np.arange(int(self._intercept)), slopes)

    def _heading(self) -> list[str]:
        slopes = self._order[int(self._intercept) :]
        flags = [[str(flag).upper() for flag in own] for own in self.forced[slopes - self.design.has_ones].T]
        return [
            "Subset selection object",
            f"Call: {self.call}",
            f"{len(slopes)} Variables {' (and intercept)' if self._intercept else ''}",
            *matrix([self.design.names[j] for j in slopes], ["Forced in", "Forced out"], flags),
            f"{self.nbest} subsets of each size up to {self._sizes[-1]}",
            f"Selection Algorithm: {self.method}",
        ]

    def __repr__(self) -> str:
        return for_console(self._heading())

    def summary(self) -> SubsetsSummary:
        """The columns and the criteria of each subset."""
        sizes = pd.Index(self._sizes)
        n = self.size
        count = self.members.sum(axis=1)
        which = pd.DataFrame(self.members[:, self._order], sizes, [self.design.names[j] for j in self._order])
        unexplained = self.rss / self.null_rss
        with np.errstate(all="ignore"):
            criteria = [
                self.rss.copy(),
                1 - unexplained,
                1 - unexplained * (n - self._intercept) / (n - count),
                self.rss / self.error_variance - n + 2 * count,
                n * np.log(unexplained) + count * np.log(n),
            ]
        places = np.arange(len(sizes)) - sizes.searchsorted(sizes) + 1
        slopes = which.iloc[:, int(self._intercept) :]
        titles = [f"{size}  ( {place} )" for size, place in zip(sizes, places)]
        outmat = pd.DataFrame(np.where(slopes, "*", " "), titles, slopes.columns)
        rss, rsq, adjr2, cp, bic = (pd.Series(values, sizes) for values in criteria)
        return SubsetsSummary(which, rss, rsq, adjr2, cp, bic, outmat, self._heading())

    def _rows(self, size: Sizes | None, id: Sizes | None) -> list[int]:
        """The places of the subsets that are asked for."""
        if (size is None) == (id is None):
            raise GlmpyError("Say which subset: give its size, or as id= its row of the summary.")
        known = self._sizes.tolist() if id is None else list(range(1, len(self.rss) + 1))
        given = size or id or []
        wanted = as_list(given)
        if not wanted or not set(wanted) <= set(known):
            raise GlmpyError(f"The {'size' if id is None else 'id'} must be from {known[0]} to {known[-1]}. See nvmax.")
        return [known.index(own) for own in wanted]

    @public()
    def coef(self, size: Sizes | None = None, *, id: Sizes | None = None) -> Any:
        """The coefficients of the best subset of a size; for several sizes, a list."""
        names = pd.Index(self.design.names)
        found = []
        for row in self._rows(size, id):
            columns = self._order[self.members[row, self._order]]
            found.append(NamedVector(self.coefs[row, columns], names[columns]))
        return found[0] if isinstance(size or id, int) else found

    @public()
    def predict(
        self,
        newdata: NewX | None = None,
        size: Sizes | None = None,
        *,
        id: Sizes | None = None,
        unseen: Unseen = "error",
    ) -> Any:
        """The predictions of the best subset of a size; for several sizes, a column for each."""
        work = methodcaller("predictor", self.coefs[self._rows(size, id)])
        wanted = size or id
        return self.design.apply(work, None if isinstance(wanted, int) else wanted, newdata, unseen=unseen)

    def tidy(self) -> pd.DataFrame:
        """broom's table, with a row for each subset."""
        own = self.summary()
        criteria = {"r_squared": own.rsq, "adj_r_squared": own.adjr2, "BIC": own.bic, "mallows_cp": own.cp}
        return own.which.assign(**criteria).reset_index(drop=True)

    @public()
    def plot(self, scale: Literal["bic", "Cp", "adjr2", "r2"] = "bic", ax: AxesLike | None = None) -> "Figure":
        """The columns of each subset, with the best at the top and darkest."""
        own = self.summary()
        criterion = {"bic": own.bic, "Cp": own.cp, "adjr2": own.adjr2, "r2": own.rsq}[scale].to_numpy()
        order = np.argsort(criterion if scale in ("bic", "Cp") else -criterion, kind="stable")
        return plot_subsets(own.which.iloc[order], criterion[order], scale, ax)

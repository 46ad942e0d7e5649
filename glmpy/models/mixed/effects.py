"""A mixed model's estimates for each group, as tables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.models.mixed.fit import MixedFit
from glmpy.plots.canvas import AxesLike
from glmpy.plots.groups import plot_caterpillars
from glmpy.printing.frames import NamedMatrix
from glmpy.printing.markup import Printed
from glmpy.public import HasOwnVerbs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GroupTables(Printed, dict[str, pd.DataFrame]):
    """A table for each grouping factor, with a row for each group. It prints as R's list."""

    def __repr__(self) -> str:
        return "\n".join(
            f"${label if label.isidentifier() else f'`{label}`'}\n{table!r}\n" for label, table in self.items()
        )


class RandomEffects(HasOwnVerbs, GroupTables):
    """What `ranef` returns."""

    _described_as = "a result of ranef"

    def __init__(self, fit: MixedFit) -> None:
        design = fit.design
        modes = fit.effects
        covariances = fit.effect_covariances
        self.se: dict[str, pd.DataFrame] = {}
        self.cond_var: Mapping[str, np.ndarray] = {own.group: each for own, each in zip(fit.components, covariances)}
        for factor, grouping in enumerate(design.groupings):
            terms = design.terms_of(factor)
            names = [name for term in terms for name in design.schemas[term].names]
            variances = np.hstack([covariances[term].diagonal(axis1=1, axis2=2) for term in terms])
            self[grouping.label] = NamedMatrix(np.vstack([modes[term] for term in terms]).T, grouping.names, names)
            self.se[grouping.label] = NamedMatrix(np.sqrt(np.maximum(variances, 0)), grouping.names, names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each effect, with its conditional standard deviation, as in R's ``as.data.frame``."""
        parts = [
            pd.DataFrame({"grpvar": label, "term": name, "grp": table.index}).assign(
                condval=table.iloc[:, j].to_numpy(), condsd=self.se[label].iloc[:, j].to_numpy()
            )
            for label, table in self.items()
            for j, name in enumerate(table.columns)
        ]
        return pd.concat(parts, ignore_index=True)

    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """A caterpillar plot of each effect: the groups in order, with 95% conditional intervals."""
        return plot_caterpillars(self.to_frame(), ax)


def group_coefficients(fit: MixedFit) -> GroupTables:
    """Each group's own coefficients: the fixed effects plus its random ones."""
    is_kept = ~fit.estimates.aliased
    tables = GroupTables()
    fixed = pd.Series(fit.coef[is_kept], fit.estimates.names[is_kept])
    effects = RandomEffects(fit)
    only_random = dict.fromkeys(name for table in effects.values() for name in table.columns if name not in fixed.index)
    names = [*only_random, *fixed.index]
    for label, table in effects.items():
        sums = pd.DataFrame(table).T.groupby(level=0).sum().T.reindex(columns=names, fill_value=0.0)
        tables[label] = NamedMatrix(sums + np.append(np.zeros(len(only_random)), fixed))
    return tables

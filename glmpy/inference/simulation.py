"""New responses drawn from a fit."""

from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import Whole
from glmpy.classical.distributions import draw
from glmpy.classical.random import Seed
from glmpy.classical.stream import STREAM
from glmpy.design.sample import labelled_rows
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.public import public

MAX_VALUES = 10**9

Simulations: TypeAlias = Annotated[int, Whole(1, 10**6)]


def drawn_responses(fit: Fit, count: int) -> tuple[np.ndarray, bool]:
    """Some sets of responses by the rows of positive weight, and whether they are proportions."""
    law = fit.response_law(count)
    draws = draw(law.name, fit.sample.size * count, law.parameters).reshape(count, -1)
    return (draws, False) if law.divisor is None else (draws / law.divisor, True)


@public()
def simulate(fit: AnyFitted, nsim: Simulations = 1, seed: Seed | None = None) -> pd.DataFrame:
    """Draw new responses for the fitted rows, with the estimates taken for the truth.

    Parameters
    ----------
    fit : Model
    nsim : int
        How many sets to draw.
    seed : int, optional
        As in R, the stream is seeded for this call, and then put back as it was.

    Returns
    -------
    DataFrame
        With the columns ``sim_1``, ``sim_2`` and so on, in the terms of ``fit.y``, or in the response's labels. The
        draws are R's wherever those of `rnorm`, `rbinom` and `rpois` are.

    Examples
    --------
    >>> simulate(lm("mpg ~ wt", dataset("mtcars")), 2, seed=1).round(2).head(2)
                   sim_1  sim_2
    Mazda RX4      21.37  24.46
    Mazda RX4 Wag  22.48  21.76
    """
    inner = unwrap(fit, "simulate", Need.RESPONSE_LAW, Need.ROWS_IN_MEMORY)
    sample = inner.local("simulate")
    if sample.frame.count * nsim > MAX_VALUES:
        raise GlmpyError(f"simulate draws up to {MAX_VALUES:,} values at once. Lower nsim.")
    with STREAM.seeded(seed):
        draws, are_proportions = drawn_responses(inner, nsim)
    if sample.size < sample.frame.count:
        of_weighted = draws
        draws = np.full((nsim, sample.frame.count), np.nan)
        draws[:, sample.with_weight()] = of_weighted
    names = [f"sim_{i + 1}" for i in range(nsim)]
    table: pd.DataFrame = labelled_rows(sample.frame, draws, names, pad=inner.encoding.spec.na_action == "exclude")
    if inner.encoding.response.is_labelled and not are_proportions:
        codes = table.fillna(-1).astype(int)
        return codes.apply(pd.Categorical.from_codes, categories=inner.classes)
    return table

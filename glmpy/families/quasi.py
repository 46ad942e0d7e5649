"""Quasi-likelihood: any link with any variance function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from glmpy.arguments import choose
from glmpy.arrays import Floats
from glmpy.families.binomial import PROPORTION, BinomialVariance
from glmpy.families.family import Family, QuasiLikelihood
from glmpy.families.gamma import SquareVariance
from glmpy.families.gaussian import ConstantVariance
from glmpy.families.inverse_gaussian import CubeVariance
from glmpy.families.links import LinkLike, as_link
from glmpy.families.poisson import PoissonVariance
from glmpy.families.variance import ANY_NUMBER, NOT_NEGATIVE, POSITIVE, Support, Variance
from glmpy.public import public


class _Option(NamedTuple):
    variance: Variance
    support: Support
    start: Callable[[Floats], Floats]


def _away_from_zero(y: Floats) -> Floats:
    return y + 0.1 * (y == 0)


_OPTIONS = {
    "constant": _Option(ConstantVariance(), ANY_NUMBER, lambda y: y),
    "mu(1-mu)": _Option(BinomialVariance(), PROPORTION, lambda y: np.clip(y, 0.001, 0.999)),
    "mu": _Option(PoissonVariance(), NOT_NEGATIVE, _away_from_zero),
    "mu^2": _Option(SquareVariance(), NOT_NEGATIVE, _away_from_zero),
    "mu^3": _Option(CubeVariance(), POSITIVE, _away_from_zero),
}


def _variance_name(value: object, what: str) -> str:
    return choose(value.replace(" ", "") if isinstance(value, str) else value, _OPTIONS, what)


VarianceName = Annotated[Literal["constant", "mu(1-mu)", "mu", "mu^2", "mu^3"], _variance_name]


@dataclass(frozen=True, repr=False)
class Quasi(QuasiLikelihood):
    """A variance function by its name."""

    variance_name: str

    name, usual_link = "quasi", "identity"

    @property
    def variance(self) -> Variance:
        return _OPTIONS[self.variance_name].variance

    @property
    def support(self) -> Support:
        return _OPTIONS[self.variance_name].support

    def __repr__(self) -> str:
        return f'quasi(link = "{self.link}", variance = "{self.variance_name}")'

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return _OPTIONS[self.variance_name].start(y)


@public()
def quasi(link: LinkLike = "identity", variance: VarianceName = "constant") -> Family:
    """Any link with any variance function, and an estimated dispersion.

    Parameters
    ----------
    link : str or `power`
    variance : str
        ``"constant"``, ``"mu(1-mu)"``, ``"mu"``, ``"mu^2"`` or ``"mu^3"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> quasi(link="log", variance="mu^2")
    quasi(link = "log", variance = "mu^2")
    """
    return Quasi(as_link(link), variance)

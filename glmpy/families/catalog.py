"""The families by name."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeAlias

from glmpy.arguments import choose
from glmpy.errors import GlmpyError, describe
from glmpy.families.binomial import binomial, quasibinomial
from glmpy.families.family import Family
from glmpy.families.gamma import Gamma
from glmpy.families.gaussian import gaussian
from glmpy.families.inverse_gaussian import inverse_gaussian
from glmpy.families.poisson import poisson, quasipoisson
from glmpy.families.quasi import quasi

FAMILIES: dict[str, Family] = {
    make().name: make()
    for make in (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasibinomial, quasipoisson, quasi)
}
_ELSEWHERE = {
    "negative.binomial": "The negative binomial needs its shape: use negative_binomial(theta), or glm_nb.",
    "tweedie": "Tweedie's family needs its power: use tweedie(var_power, link_power).",
    "multinomial": "For a response with more than two classes, use multinom(formula, data).",
}


def as_family(family: object, what: str = "family") -> Family:
    """A family, from itself, its name or its function."""
    if isinstance(family, Family):
        return family
    if hasattr(family, "columns") or isinstance(family, dict):
        raise GlmpyError("Unlike in R, the data comes second: glm(formula, data, family).")
    name = family if isinstance(family, str) else getattr(family, "__name__", describe(family))
    name = name.replace("_", ".")
    if name.lower() in _ELSEWHERE:
        raise GlmpyError(_ELSEWHERE[name.lower()])
    return FAMILIES[choose(name, FAMILIES, what)]


FamilyName: TypeAlias = Literal[
    "gaussian", "binomial", "poisson", "Gamma", "inverse_gaussian", "quasibinomial", "quasipoisson", "quasi"
]
FamilyLike: TypeAlias = Annotated[FamilyName | Family | Callable[[], Family], as_family]

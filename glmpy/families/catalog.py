"""The families by name."""

from collections.abc import Callable
from typing import Any

from glmpy.arguments import choose, number
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.families.links import Link, as_link
from glmpy.families.variances import VARIANCES, Overdispersed


def gaussian(link: str | Link = "identity") -> Family:
    """The normal distribution, for a continuous response.

    Parameters
    ----------
    link : str
        ``"identity"``, ``"log"`` or ``"inverse"``.

    Examples
    --------
    >>> gaussian(link="log")
    gaussian(link = "log")
    """
    return Family("gaussian", as_link(link), VARIANCES["constant"])


def binomial(link: str | Link = "logit") -> Family:
    """The binomial distribution, for two classes or for successes out of trials.

    Parameters
    ----------
    link : str
        ``"logit"``, ``"probit"``, ``"cauchit"``, ``"cloglog"``, ``"log"`` or ``"identity"``.

    Examples
    --------
    >>> binomial(link="probit")
    binomial(link = "probit")
    """
    return Family("binomial", as_link(link), VARIANCES["mu(1-mu)"])


def poisson(link: str | Link = "log") -> Family:
    """The Poisson distribution, for counts.

    Parameters
    ----------
    link : str
        ``"log"``, ``"identity"`` or ``"sqrt"``.

    Examples
    --------
    >>> poisson(link="sqrt")
    poisson(link = "sqrt")
    """
    return Family("poisson", as_link(link), VARIANCES["mu"])


def Gamma(link: str | Link = "inverse") -> Family:
    """The gamma distribution, for a positive response whose spread grows with its mean.

    Parameters
    ----------
    link : str
        ``"inverse"``, ``"identity"`` or ``"log"``.

    Examples
    --------
    >>> Gamma(link="log")
    Gamma(link = "log")
    """
    return Family("Gamma", as_link(link), VARIANCES["mu^2"])


def inverse_gaussian(link: str | Link = "1/mu^2") -> Family:
    """The inverse Gaussian distribution, for a positive and very skewed response.

    Parameters
    ----------
    link : str
        ``"1/mu^2"``, ``"inverse"``, ``"identity"`` or ``"log"``.

    Examples
    --------
    >>> inverse_gaussian(link="log")
    inverse.gaussian(link = "log")
    """
    return Family("inverse.gaussian", as_link(link), VARIANCES["mu^3"])


def quasibinomial(link: str | Link = "logit") -> Family:
    """The binomial variance with an estimated dispersion.

    Parameters
    ----------
    link : str
        As for `binomial`.

    Examples
    --------
    >>> quasibinomial(link="cloglog")
    quasibinomial(link = "cloglog")
    """
    return Family("quasibinomial", as_link(link), VARIANCES["mu(1-mu)"])


def quasipoisson(link: str | Link = "log") -> Family:
    """The Poisson variance with an estimated dispersion.

    Parameters
    ----------
    link : str
        As for `poisson`.

    Examples
    --------
    >>> round(glm("breaks ~ tension", dataset("warpbreaks"), quasipoisson).dispersion, 2)
    4.6
    """
    return Family("quasipoisson", as_link(link), VARIANCES["mu"])


def quasi(link: str | Link = "identity", variance: str = "constant") -> Family:
    """Any link with any variance function, and an estimated dispersion.

    Parameters
    ----------
    link : str or `power`
    variance : str
        ``"constant"``, ``"mu(1-mu)"``, ``"mu"``, ``"mu^2"`` or ``"mu^3"``.

    Examples
    --------
    >>> quasi(link="log", variance="mu^2")
    quasi(link = "log", variance = "mu^2")
    """
    name = choose(str(variance).replace(" ", ""), VARIANCES, "variance")
    return Family("quasi", as_link(link), VARIANCES[name])


def negative_binomial(theta: float, link: str | Link = "log") -> Family:
    """The negative binomial distribution with a known shape. `glm_nb` estimates the shape.

    Parameters
    ----------
    theta : float
        The variance is ``mu + mu**2 / theta``.
    link : str
        ``"log"``, ``"identity"`` or ``"sqrt"``.

    Examples
    --------
    >>> negative_binomial(2)
    negative.binomial(2, link = "log")
    """
    variance = Overdispersed("mu + mu^2/theta", 1, number(theta, "theta", above=0))
    return Family("negative.binomial", as_link(link), variance)


FAMILIES: dict[str, Callable[..., Family]] = {
    make().name: make
    for make in (gaussian, binomial, poisson, Gamma, inverse_gaussian, quasibinomial, quasipoisson, quasi)
}


def as_family(family: Any) -> Family:
    """A family, from itself, its name or its function."""
    if isinstance(family, Family):
        return family
    name = family if isinstance(family, str) else getattr(family, "__name__", repr(family))
    if name.replace("_", ".") == "negative.binomial":
        raise GlmpyError("The negative binomial needs its shape: use negative_binomial(theta), or glm_nb.")
    return FAMILIES[choose(name.replace("_", "."), FAMILIES, "family")]()

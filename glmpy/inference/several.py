"""What tables and plots of several fits share: their titles, their covariances, and a choice of coefficients."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from glmpy.errors import GlmpyError, describe, listing, suggest
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, Fitted
from glmpy.inference.covariance import Covariance

Fits: TypeAlias = AnyFitted | Sequence[AnyFitted] | Mapping[str, AnyFitted]
Patterns: TypeAlias = str | Sequence[str]


class CoefficientKey(NamedTuple):
    """What makes a coefficient the same in two fits. Two terms may give one name, and so may two levels."""

    name: str
    term: str
    variables: frozenset[str]
    repeat: int = 1


def coefficient_keys(fit: Fit) -> list[CoefficientKey]:
    """One for each parameter."""
    nodes = fit.schema.terms.variables
    of_column: dict[int, tuple[str, frozenset[str]]] = {}
    for term, span in fit.schema.spans.items():
        variables = frozenset(name for label in term.labels for name in nodes[label].names())
        of_column |= dict.fromkeys(span, (":".join(term.labels) or "(Intercept)", variables))
    keys = []
    seen = Counter[CoefficientKey]()
    for name, column in zip(fit.estimates.names, fit.estimates.parameters.column):
        key = CoefficientKey(name, *of_column[column])
        seen[key] += 1
        keys.append(key._replace(repeat=seen[key]))
    return keys


def _matches(keys: Sequence[CoefficientKey], pattern: str) -> list[CoefficientKey]:
    by_name = [key for key in keys if pattern in (key.name, key.term)]
    by_variable = [key for key in keys if {pattern} == key.variables]
    try:
        return by_name or by_variable or [key for key in keys if re.search(pattern, key.name)]
    except re.error:
        return []


def matching(keys: Sequence[CoefficientKey], patterns: object, what: str) -> list[CoefficientKey]:
    """The coefficients of each name, term or variable, or else of each regular expression, in that order."""
    found = []
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        own = _matches(keys, pattern) if isinstance(pattern, str) else []
        if not own:
            terms = dict.fromkeys(key.term for key in keys)
            near = suggest(str(pattern), [*terms, *(key.name for key in keys)])
            raise GlmpyError(
                f"{what} has {describe(pattern)}, which no coefficient matches.{near} See {listing(terms)}."
            )
        found += own
    return list(dict.fromkeys(found))


def renamed(
    keys: Sequence[CoefficientKey], names: Mapping[str, str], others: Collection[str] = ()
) -> dict[CoefficientKey, str]:
    """Each coefficient's name to show. A factor's new name goes before each of its levels."""
    known = {own for key in keys for own in (key.name, key.term)}
    for old in names:
        if old not in known and old not in others:
            raise GlmpyError(f"rename has {describe(old)}, which is no coefficient or term.{suggest(str(old), known)}")

    def shown(key: CoefficientKey) -> str:
        if key.name in names or key.term not in names or key.term not in key.name:
            return str(names.get(key.name, key.name))
        split = key.name.rpartition if key.name.endswith(key.term) else key.name.partition
        before, _, level = split(key.term)
        renamed = f"{before}{names[key.term]}"
        return f"{renamed}: {level}" if level else renamed

    return {key: shown(key) for key in keys}


def one_for_each(vcov: object, fits: int) -> list[Covariance | None]:
    """Each fit's covariance. A function or a name serves every fit, but a matrix belongs to one."""
    is_list = isinstance(vcov, list | tuple) and not (vcov and isinstance(vcov[0], list) and fits == 1)
    if is_list and isinstance(vcov, list | tuple) and len(vcov) == fits:
        return list(vcov)
    if is_list or not (vcov is None or callable(vcov) or isinstance(vcov, str) or fits == 1):
        raise GlmpyError(f'vcov must be such as vcovHC or "HC3", or a list with a covariance for each of {fits} fits.')
    return [vcov] * fits  # type: ignore[list-item]


def fits_and_titles(
    verb: str, given: Sequence[object], names: Sequence[object] | None
) -> tuple[list[AnyFitted], list[str]]:
    """From fits, one list of them, or one dict of them by name."""
    fits = list(given)
    if len(given) == 1 and isinstance(given[0], Mapping):
        names = names or list(given[0])
        fits = list(given[0].values())
    elif len(given) == 1 and isinstance(given[0], list | tuple):
        fits = list(given[0])
    titles = [f"({i + 1})" for i in range(len(fits))] if names is None else list(map(str, names))
    checked = [fit for fit in fits if isinstance(fit, Fitted)]
    if not fits or not len(titles) == len(checked) == len(fits):
        raise GlmpyError(f"{verb} needs fits, and one name for each. Give its other arguments by name.")
    return checked, titles

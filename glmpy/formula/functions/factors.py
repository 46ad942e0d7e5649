"""R's functions that make factors."""

import math
import operator
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Annotated, Any

import numpy as np

from glmpy.arguments import Whole
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text
from glmpy.formula.functions.statistics import extent
from glmpy.formula.labels import MISSING_LEVEL, in_order, label
from glmpy.formula.learning import Context, union
from glmpy.formula.values import Factor, Logical, Matrix, Value, check_levels, common_size, missing, numbers, scalar

MAX_LABEL_DIGITS = 12  # R gives up spelling the breaks of cut beyond this
CUT_MARGIN = 1 / 1000  # of the range, added at both ends so that the extremes fall inside
_NA = Logical(np.array([np.nan]))


def with_levels(factor: Factor, known: Sequence[str], ordered: bool) -> Factor:
    """Recode to the levels of the fit. Any others that occur follow them, marked as unseen."""
    levels = known if factor.levels == known else union(known, factor.present())
    unseen = len(levels) - len(known)
    return Factor(factor.codes_in(levels), levels, ordered=ordered, unseen=unseen, originals=factor.originals)


def as_factor(context: Context, x: Value, drop: bool = False, key: str = "levels") -> Factor:
    """A vector as a factor with the levels of all the rows, sorted unless it is a factor already."""
    text = as_text(x)
    if not text.text and not drop:
        return text
    return with_sorted_levels(text, context.learn(key, lambda: present_levels(text), operator.or_))


def plain_factor(x: Value, drop: bool = False) -> Factor:
    """The same outside a formula, where nothing is learnt for new rows."""
    text = as_text(x)
    return with_sorted_levels(text, present_levels(text)) if text.text or drop else text


def present_levels(text: Factor) -> dict[str, Any]:
    """The levels that occur, each with the value that it spells."""
    present = text.present()
    originals = text.originals or {}
    if present == list(originals):
        return dict(originals)
    return {level: originals.get(level, level) for level in present}


def with_sorted_levels(text: Factor, found: dict[str, Any]) -> Factor:
    """With the levels that were ``found``: in a factor's own order, or else sorted as text or as numbers."""
    check_levels(len(found))
    if not text.text:
        levels = [level for level in text.levels if level in found]
    elif all(isinstance(value, str) for value in found.values()):
        levels = in_order(found)
    else:
        levels = sorted(found, key=found.__getitem__)
    return replace(with_levels(text, levels, text.ordered), originals=found)


def _relabel(factor: Factor, labels: Value) -> Factor:
    names = as_text(labels).strings()
    known = len(factor.known_levels)
    if len(names) == 1 and known > 1:
        names = [f"{names[0]}{i + 1}" for i in range(known)]
    if len(names) != known:
        raise GlmpyError(f"there are {len(names)} labels for the {known} levels {listing(factor.levels)}.")
    renamed = Factor(factor.codes, [*names, *factor.levels[known:]])
    return with_levels(renamed, union(names, ()), factor.ordered)


def _with_missing_level(factor: Factor, gaps: np.ndarray) -> Factor:
    """Give the rows ``gaps`` the level NA, after the other levels of the fit."""
    levels = union(factor.levels, [MISSING_LEVEL])
    codes = np.where(gaps, levels.index(MISSING_LEVEL), factor.codes.astype(np.intp))
    filled = Factor(codes, levels, originals=factor.originals)
    return with_levels(filled, union(factor.known_levels, [MISSING_LEVEL]), factor.ordered)


def _has_gaps(context: Context, x: Value) -> bool:
    return context.learn("levels with NA", lambda: bool(missing(x).any()), operator.or_)


def _of_given_levels(x: Value, levels: Value, keeps_missing: bool) -> Factor:
    text, given = as_text(x), as_text(levels)
    names = [MISSING_LEVEL if code < 0 else given.levels[code] for code in given.codes if code >= 0 or keeps_missing]
    if len(set(names)) < len(names):
        raise GlmpyError("a level is given twice. List each once.")
    codes = text.codes_in(names)
    if keeps_missing and missing(levels).any():
        codes = np.where(missing(x), names.index(MISSING_LEVEL), codes)
    return Factor(codes, names, ordered=text.ordered)


def factor(
    context: Context,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = _NA,
    ordered: bool | None = None,
) -> Factor:
    keeps_missing = exclude is None or not missing(exclude).any()  # NA is a level unless it is excluded
    if levels is not None:
        result = _of_given_levels(x, levels, keeps_missing)
    else:
        result = as_factor(context, x, drop=True)
        if keeps_missing and _has_gaps(context, x):
            result = _with_missing_level(result, missing(x))
    excluded = [] if exclude is None or exclude is _NA else as_text(exclude).strings()
    if excluded:
        kept = [level for level in result.levels if level not in excluded]
        result = replace(result, codes=result.codes_in(kept), levels=kept)
    if labels is not None:
        result = _relabel(result, labels)
    return result if ordered is None else replace(result, ordered=ordered)


def ordered(
    context: Context, x: Value, levels: Value | None = None, labels: Value | None = None, exclude: Value | None = _NA
) -> Factor:
    return factor(context, x, levels, labels, exclude, ordered=True)


def as_ordered(context: Context, x: Value) -> Factor:
    return ordered(context, x)


def to_factor(context: Context, x: Value) -> Factor:
    return as_factor(context, x)


def droplevels(context: Context, x: Value, exclude: Value | None = _NA) -> Factor:
    return factor(context, x, exclude=exclude)


def add_na(context: Context, x: Value, ifany: bool = False) -> Factor:
    result = as_factor(context, x)
    return result if ifany and not _has_gaps(context, x) else _with_missing_level(result, missing(x))


def level_position(levels: Sequence[str], reference: Value) -> int:
    """A level's position, from its name or from R's count."""
    chosen = scalar(reference, "the reference level")
    if not isinstance(chosen, str):
        return Whole(1, len(levels))(chosen, "a reference level that is not in quotes") - 1
    if chosen not in levels:
        raise GlmpyError(f"'{chosen}' is not a level. Choose one of {listing(levels)}.")
    return levels.index(chosen)


def relevel(context: Context, x: Value, ref: Value) -> Factor:
    if not isinstance(x, Factor) or x.ordered:
        raise GlmpyError("relevel() needs an unordered factor. Wrap the variable in factor(x, ordered = FALSE).")
    result = as_factor(context, x)
    known = result.known_levels
    return with_levels(result, union([known[level_position(known, ref)]], known), ordered=False)


def interaction(context: Context, *parts: Value, drop: bool = False, sep: str = ".", lex_order: bool = False) -> Factor:
    if not parts:
        raise GlmpyError("interaction() needs at least one variable.")
    common_size(*parts)
    factors = [as_factor(context, part, key=f"levels {i}") for i, part in enumerate(parts)]
    check_levels(math.prod(len(own.levels) for own in factors))
    slowest_first = slice(None, None, 1 if lex_order else -1)
    codes = np.zeros(1, dtype=np.intp)
    for own in factors[slowest_first]:
        codes = np.where((codes < 0) | (own.codes < 0), -1, codes * len(own.levels) + own.codes)
    cells = product(*(own.levels for own in factors[slowest_first]))
    return as_factor(context, Factor(codes, [sep.join(cell[slowest_first]) for cell in cells]), drop)


def _spell_break(edge: float, digits: int) -> str:
    if math.isinf(edge):
        return " Inf" if edge > 0 else "-Inf"
    return f"{edge + 0.0:.{digits}g}"


def _interval_labels(breaks: list[float], right: bool, include_lowest: bool, digits: int) -> list[str]:
    """R's labels, with as many more digits as it takes to tell the breaks apart."""
    for shown in range(digits, max(digits, MAX_LABEL_DIGITS) + 1):
        ends = [_spell_break(edge, shown) for edge in breaks]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{i + 1}" for i in range(len(breaks) - 1)]
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if include_lowest:
        closed = 0 if right else -1
        names[closed] = f"[{names[closed][1:-1]}]"
    return names


def _equal_breaks(context: Context, x: Floats, intervals: float) -> Floats:
    count = Whole(at_least=2)(intervals, "the number of intervals")
    check_levels(count)
    low, high = extent(context, x)
    margin = CUT_MARGIN * (high - low or abs(low) or 1)
    if high == low:
        return np.linspace(low - margin, high + margin, count + 1)
    breaks = np.linspace(low, high, count + 1)
    breaks[[0, -1]] = low - margin, high + margin
    return breaks


def cut(
    context: Context,
    x: Floats,
    breaks: Floats,
    labels: Value | None = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: Annotated[int, Whole(1, 17)] = 3,
    ordered_result: bool = False,
) -> Value:
    edges = _equal_breaks(context, x, float(breaks[0])) if len(breaks) == 1 else np.sort(breaks)
    check_levels(len(edges))
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise GlmpyError(f"the breaks {listing(map(label, edges))} are not all different. Use fewer of them.")
    intervals = len(edges) - 1
    codes = np.searchsorted(edges, x, side="left" if right else "right") - 1
    codes[codes >= intervals] = -1
    if include_lowest:
        codes[x == edges[0 if right else -1]] = 0 if right else intervals - 1
    if isinstance(labels, Logical) and labels.values.tolist() == [0]:  # labels = FALSE gives the codes
        return np.where(codes < 0, np.nan, codes + 1.0)
    result = Factor(codes, _interval_labels(edges.tolist(), right, include_lowest, dig_lab), ordered=ordered_result)
    return result if labels is None else _relabel(result, labels)


def classes(context: Context, x: Value) -> Value:
    """The response of a model of classes, in which whole numbers are labels. No formula can name this function."""
    if isinstance(x, Factor | Logical | Matrix):
        return x
    fractions = numbers(x)[numbers(x) % 1 > 0]
    if len(fractions):
        raise GlmpyError(
            f"the response must be classes, but has the value {label(fractions[0])}. Use cut() or factor()."
        )
    return as_factor(context, x)


CLASSES = "(classes)"
RESERVED = {
    CLASSES: classes,
    "factor": factor,
    "as.factor": to_factor,
    "droplevels": droplevels,
    "ordered": ordered,
    "as.ordered": as_ordered,
    "relevel": relevel,
    "interaction": interaction,
    "cut": cut,
}
FUNCTIONS = {"addNA": add_na}

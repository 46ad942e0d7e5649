"""R's functions that make factors and choose their contrasts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose, count
from glmpy.errors import GlmpyError, listing
from glmpy.formula.learning import Context, union
from glmpy.formula.operators import as_levels, as_text, common_size, level_labels
from glmpy.formula.statistics import extent
from glmpy.formula.values import Contrast, Factor, Logical, Matrix, Value, in_order, label, numbers, scalar

MAX_LEVELS = 50_000
CONTRASTS = ("treatment", "SAS", "sum", "helmert", "poly")


def check_levels(number: int) -> None:
    """Refuse a factor before its levels are sorted or coded."""
    if number > MAX_LEVELS:
        raise GlmpyError(
            f"as a factor it has {number:,} levels, like an ID column; the limit is {MAX_LEVELS:,}. "
            "Leave it out, or group its values."
        )


def with_levels(factor: Factor, known: Sequence[str], **changes: Any) -> Factor:
    """Recode to the levels of the fit; any others that occur follow them, marked as unseen."""
    if factor.levels == known:
        return replace(factor, text=False, **changes)
    levels = union(known, factor.present())
    return Factor(factor.codes_in(levels), levels, unseen=len(levels) - len(known), **changes)


def as_factor(ctx: Context, x: Value, drop: bool = False, key: str = "") -> Factor:
    """A vector as a factor with the levels of all the rows, sorted unless it is a factor already."""
    raw = as_levels(x)
    is_factor = isinstance(x, Factor) and not x.text
    if is_factor and not drop:
        return raw
    present = ctx.learn("levels" + key, raw.present, union)
    check_levels(max(len(present), len(raw.levels) * (not is_factor)))
    kept = set(present)
    order = [level for level in raw.levels if level in kept] if is_factor else in_order(present)
    labelled = replace(raw, levels=level_labels(x, raw.levels))
    names, originals = level_labels(x, order), raw.originals
    if isinstance(x, np.ndarray | Logical):
        originals = {name: bool(v) if isinstance(x, Logical) else v for name, v in zip(names, order)}
    return with_levels(labelled, union(names, ()), ordered=raw.ordered, originals=originals)


def strings(value: Value) -> list[str]:
    """The entries of a short vector, as labels."""
    text = as_text(value)
    return [text.levels[code] for code in text.codes if code >= 0]


def _relabel(factor: Factor, labels: Value) -> Factor:
    names, known = strings(labels), len(factor.levels) - factor.unseen
    if len(names) == 1 and known > 1:
        names = [f"{names[0]}{i + 1}" for i in range(known)]
    if len(names) != known:
        raise GlmpyError(f"there are {len(names)} labels for the {known} levels {listing(factor.levels)}.")
    renamed = replace(factor, levels=[*names, *factor.levels[known:]])
    return with_levels(renamed, union(names, ()), ordered=factor.ordered)


def factor(
    ctx: Context, x: Value, levels: Any = None, labels: Any = None, exclude: Any = None, ordered: Any = None
) -> Factor:
    if levels is None:
        result = as_factor(ctx, x, drop=True)
    else:
        text, names = as_text(x), strings(levels)
        if len(set(names)) < len(names):
            raise GlmpyError("a level is given twice. List each once.")
        result = Factor(text.codes_in(names), names, ordered=text.ordered)
    if exclude is not None:
        names = [level for level in result.levels if level not in strings(exclude)]
        result = replace(result, codes=result.codes_in(names), levels=names)
    if labels is not None:
        result = _relabel(result, labels)
    return result if ordered is None else replace(result, ordered=bool(scalar(ordered, "ordered")))


def ordered(ctx: Context, x: Value, levels: Any = None, labels: Any = None) -> Factor:
    return factor(ctx, x, levels, labels, ordered=True)


def _position(levels: Sequence[str], ref: Any) -> int:
    """A level's position, from its name or from R's count."""
    chosen = scalar(ref, "the reference level")
    if not isinstance(chosen, str):
        return count(chosen, "a reference level that is not in quotes", most=len(levels)) - 1
    if chosen not in levels:
        raise GlmpyError(f"'{chosen}' is not a level. Choose one of {listing(levels)}.")
    return levels.index(chosen)


def relevel(ctx: Context, x: Value, ref: Any) -> Factor:
    if not isinstance(x, Factor) or x.ordered:
        raise GlmpyError("relevel() needs an unordered factor. Wrap the variable in factor(x, ordered = FALSE).")
    own = as_factor(ctx, x)
    levels = union([own.levels[_position(own.levels, ref)]], own.levels)
    return Factor(own.codes_in(levels), levels, unseen=own.unseen)


def interaction(ctx: Context, *parts: Value, drop: Any = False, sep: Any = ".") -> Factor:
    if not parts:
        raise GlmpyError("interaction() needs at least one variable.")
    common_size(*parts)
    factors = [as_factor(ctx, part, key=str(i)) for i, part in enumerate(parts)]
    check_levels(math.prod(len(f.levels) for f in factors))
    codes = np.zeros(1, dtype=np.intp)
    for f in reversed(factors):
        codes = np.where((codes < 0) | (f.codes < 0), -1, codes * len(f.levels) + f.codes)
    cells = product(*(f.levels for f in reversed(factors)))
    result = Factor(codes, [label(scalar(sep, "sep")).join(reversed(cell)) for cell in cells])
    return as_factor(ctx, result, drop=bool(scalar(drop, "drop")))


def _interval_labels(breaks: list[float], right: bool, closed: bool, digits: int) -> list[str]:
    for shown in range(digits, max(digits, 12) + 1):
        ends = [f"{x + 0.0:.{shown}g}".replace("inf", "Inf").replace("Inf", " Inf" if x > 0 else "Inf") for x in breaks]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{i + 1}" for i in range(len(breaks) - 1)]
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names


def cut(
    ctx: Context,
    x: Value,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
) -> Value:
    values, edges = numbers(x), np.sort(numbers(breaks))
    if len(edges) == 1:
        check_levels(pieces := count(float(edges[0]), "the number of intervals", least=2))
        low, high = extent(ctx, values)
        margin = (high - low or abs(low) or 1) / 1000  # so that both extremes fall inside
        edges = np.linspace(low, high, pieces + 1) if high > low else np.linspace(-1, 1, pieces + 1) * margin + low
        edges[[0, -1]] = low - margin, high + margin
    check_levels(len(edges))
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise GlmpyError(f"the breaks {listing(map(label, edges))} are not all different. Use fewer of them.")
    is_right, closed = bool(scalar(right, "right")), bool(scalar(include_lowest, "include.lowest"))
    codes = np.searchsorted(edges, values, side="left" if is_right else "right") - 1
    codes[codes >= len(edges) - 1] = -1
    if closed:
        codes[values == edges[0 if is_right else -1]] = 0 if is_right else len(edges) - 2
    if isinstance(labels, Logical):
        return np.where(codes < 0, np.nan, codes + 1.0)
    names = _interval_labels(edges.tolist(), is_right, closed, count(scalar(dig_lab, "dig.lab"), "dig.lab", most=17))
    result = Factor(codes, names, ordered=bool(scalar(ordered_result, "ordered_result")))
    return result if labels is None else _relabel(result, labels)


def as_contrast(spec: Any) -> Contrast:
    """A contrast, from its name or from a matrix with one row for each level."""
    if isinstance(spec, Contrast):
        return spec
    if isinstance(spec, str):
        return Contrast(choose(spec.removeprefix("contr.").removeprefix("contr_"), CONTRASTS, "The contrast"))
    names = tuple(map(str, spec.columns)) if isinstance(spec, pd.DataFrame) else ()
    try:
        rows = np.array(spec, dtype=float)
        rows = rows.reshape(len(rows), -1)
    except (TypeError, ValueError):
        rows = np.array([[np.nan]])
    if not np.isfinite(rows).all():
        raise GlmpyError('A contrast must be a name such as "contr.sum", or a matrix of numbers.')
    return Contrast("matrix", rows=tuple(map(tuple, rows.tolist())), names=names)


def C(ctx: Context, object: Value, contr: Any = None, how_many: Any = None, base: Any = None) -> Factor:
    own = as_factor(ctx, object)
    levels = own.levels[: len(own.levels) - own.unseen]
    numbered = base is not None
    if isinstance(contr, tuple):  # contr.treatment(n, base) or Treatment(reference)
        (contr, base), numbered = contr, True
    if isinstance(contr, Factor):
        contr = scalar(contr, "the contrast")
    elif isinstance(contr, Matrix):
        contr = pd.DataFrame(contr.values.T, columns=contr.names) if contr.names else contr.values.T
    contrast = as_contrast(("poly" if own.ordered else "treatment") if contr is None else contr)
    if base is not None:
        contrast = contrast._replace(base=_position(levels, base))
    if numbered and isinstance(contr, str) and contr in ("contr.treatment", "contr.SAS"):
        # R calls the function with the number of levels, so the columns get numbers for names.
        left_out = contrast.base if contrast.kind == "treatment" else len(levels) - 1
        contrast = contrast._replace(names=tuple(str(i + 1) for i in range(len(levels)) if i != left_out))
    if how_many is not None:
        contrast = contrast._replace(how_many=count(scalar(how_many, "how.many"), "how.many"))
    return replace(own, contrast=contrast)


def _contrast_call(name: str) -> Any:
    return lambda ctx, n=None, base=None: (name, base)


FUNCTIONS = {
    "factor": factor,
    "as.factor": lambda ctx, x: as_factor(ctx, x),
    "droplevels": lambda ctx, x: as_factor(ctx, x, drop=True),
    "ordered": ordered,
    "as.ordered": lambda ctx, x: ordered(ctx, x),
    "relevel": relevel,
    "interaction": interaction,
    "cut": cut,
    "C": C,
}
# These are known only as the second argument of C().
CONTRAST_CALLS = {f"contr.{kind}": _contrast_call(f"contr.{kind}") for kind in CONTRASTS}
CONTRAST_CALLS["Treatment"] = lambda ctx, reference=None: ("treatment", reference)

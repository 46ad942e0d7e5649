"""The choice of a factor's contrast: by ``contrasts=``, or by ``C()`` in the formula."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmpy.arguments import Count, choose
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.formula.functions.factors import as_factor, factor, level_position
from glmpy.formula.learning import Context
from glmpy.formula.matching import call_function
from glmpy.formula.syntax import Node
from glmpy.formula.values import Contrast, Factor, Matrix, Value, numbers, scalar, size

KINDS = ("treatment", "SAS", "sum", "helmert", "poly", "diff")


def as_contrast(given: Any) -> Contrast:
    """A contrast, from its name or from a matrix with one row for each level."""
    if isinstance(given, Contrast):
        return given
    given = getattr(given, "__name__", given) if callable(given) else given  # such as contr_sum itself
    if isinstance(given, str):
        name = given.removeprefix("contr.").removeprefix("contr_")
        return Contrast("diff" if name == "sdif" else choose(name, KINDS, "The contrast"))  # MASS's name for it
    refusal = GlmpyError('A contrast must be a name such as "contr.sum", or a matrix of numbers.')
    try:
        rows = np.array(given, dtype=float)
        rows = rows.reshape(len(rows), -1)
    except (TypeError, ValueError):
        raise refusal from None
    if not np.isfinite(rows).all():
        raise refusal
    is_named = isinstance(given, pd.DataFrame) and not isinstance(given.columns, pd.RangeIndex)
    names = tuple(map(str, given.columns)) if is_named else ()
    return Contrast("matrix", rows=tuple(map(tuple, rows.tolist())), names=names)


class _Choice(NamedTuple):
    """What the second argument of ``C()`` says."""

    contrast: Contrast
    levels: Value | None = None  # the number of levels or their names, as in contr.sum(3)
    base: Value | None = None


def _contr_treatment(context: Context, n: Value | None = None, base: Value | None = None) -> _Choice:
    if isinstance(n, Factor) and size(n) == 1:  # formulaic's first argument is the base
        n, base = None, n
    return _Choice(Contrast("treatment"), n, base)


def _contr_poly(context: Context, n: Value | None = None, scores: Floats | None = None) -> _Choice:
    return _Choice(Contrast("poly", scores=() if scores is None else tuple(scores.tolist())), n)


def _contr_of_kind(kind: str) -> Callable[..., _Choice]:
    def choice(context: Context, n: Value | None = None) -> _Choice:
        return _Choice(Contrast(kind), n)

    return choice


def _treatment(context: Context, reference: Value | None = None) -> _Choice:
    return _Choice(Contrast("treatment"), base=reference)


# These are known only as the second argument of C().
CONTRAST_CALLS = {f"contr.{kind}": _contr_of_kind(kind) for kind in KINDS}
CONTRAST_CALLS |= {"contr.treatment": _contr_treatment, "contr.poly": _contr_poly, "Treatment": _treatment}
CONTRAST_CALLS |= {name: CONTRAST_CALLS[f"contr.{name.lower()}"] for name in ("Sum", "Helmert", "Poly", "Diff")}
CONTRAST_CALLS["contr.sdif"] = CONTRAST_CALLS["contr.diff"]


def _choice(context: Context, node: Node) -> _Choice:
    if node.calls(*CONTRAST_CALLS):
        choice: _Choice = call_function(CONTRAST_CALLS[node.name], Context(context.evaluator, node))
        return choice
    if node.kind == "name" and node.name.removeprefix("contr.").lower() in map(str.lower, [*KINDS, "sdif"]):
        return _Choice(as_contrast(node.name))
    value = context.evaluator.evaluate(node)
    if isinstance(value, Factor):
        return _Choice(as_contrast(scalar(value, "the contrast")))
    names = value.names if isinstance(value, Matrix) else ()
    return _Choice(as_contrast(numbers(value).T)._replace(names=names))


def _check_level_count(given: Value | None, levels: Sequence[str]) -> None:
    if given is not None:
        count = size(given) if size(given) > 1 else scalar(numbers(given), "n")
        if count != len(levels):
            raise GlmpyError(f"the contrast is for {count:g} levels, but the factor has {len(levels)}.")


def _numbered(contrast: Contrast, levels: int) -> Contrast:
    """R makes some treatment contrasts from the number of levels, so that their columns get numbers for names."""
    left_out = {"treatment": contrast.base, "SAS": levels - 1}.get(contrast.kind)
    if left_out is None:
        return contrast
    return contrast._replace(names=tuple(str(i + 1) for i in range(levels) if i != left_out))


def C(
    context: Context,
    object: Value,
    contr: Node | None = None,
    how_many: Count | None = None,
    base: Value | None = None,
    *,
    scores: Floats | None = None,
    levels: Value | None = None,
    contrasts: Node | None = None,
) -> Factor:
    """``levels`` and ``contrasts`` are formulaic's arguments."""
    coded = as_factor(context, object) if levels is None else factor(context, object, levels)
    return _with_contrast(context, coded, contr or contrasts, how_many, base, scores)


def _with_contrast(
    context: Context,
    factor: Factor,
    contr: Node | None,
    how_many: int | None,
    base: Value | None,
    scores: Floats | None,
) -> Factor:
    levels = factor.known_levels
    usual = Contrast("poly" if factor.ordered else "treatment")
    choice = _Choice(usual) if contr is None else _choice(context, contr)
    _check_level_count(choice.levels, levels)
    contrast = choice.contrast._replace(how_many=how_many)
    reference = choice.base if base is None else base
    if reference is not None:
        if contrast.kind != "treatment":
            raise GlmpyError("base is for treatment contrasts only.")
        contrast = contrast._replace(base=level_position(levels, reference))
    if scores is not None:
        contrast = contrast._replace(scores=tuple(scores.tolist()))
    scores_each_level = len(set(contrast.scores)) == len(contrast.scores) == len(levels)
    if contrast.scores and not (contrast.kind == "poly" and scores_each_level):
        raise GlmpyError(f"scores is for contr.poly, and needs {len(levels)} different numbers.")
    from_count = isinstance(choice.levels, np.ndarray) or isinstance(base, np.ndarray)
    return replace(factor, contrast=_numbered(contrast, len(levels)) if from_count else contrast)


RESERVED = {"C": C}

"""Contrasts of marginal means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import gcd, lcm
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from glmpy.arguments import ColumnLike, Level, as_floats, as_list
from glmpy.arrays import Floats
from glmpy.effects.adjustments import Adjust
from glmpy.effects.means_table import Means, MeansTable
from glmpy.effects.quantities import Quantities
from glmpy.errors import GlmpyError, listing
from glmpy.formula.labels import label
from glmpy.printing.numbers import format_number
from glmpy.public import public

MAX_CONTRASTS = 100_000
MOST_DEGREE = 6
SUM_ROUNDING = 1e-10
_DEGREES = ["linear", "quadratic", "cubic", "quartic"]
_USUAL_ADJUSTMENT = {
    "pairwise": "tukey",
    "revpairwise": "tukey",
    "trt.vs.ctrl": "dunnett",
    "consec": "sidak",
    "eff": "fdr",
}

ContrastMethod: TypeAlias = Literal[
    "pairwise", "revpairwise", "trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "consec", "poly", "eff"
]
Infer: TypeAlias = bool | Sequence[bool]


def _level_names(labels: pd.DataFrame) -> list[str]:
    """A name for each mean. A number follows its variable's name, and a name with an operator is bracketed."""

    def spelt(name: str, value: object) -> str:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return name + format_number(value, 15)
        return label(value)

    columns = [[spelt(name, value) for value in column.tolist()] for name, column in labels.items()]
    names = [" ".join(own) for own in zip(*columns)]
    return [f"({name})" if set(name) & set("-+/*") else name for name in names]


def _whole_polynomials(count: int) -> Floats:
    """Orthogonal polynomials in equally spaced levels, each in the least whole numbers, as textbooks list them."""
    places = [Fraction(2 * i - count + 1) for i in range(count)]
    rows = [[Fraction(1)] * count]
    for _ in range(min(count - 1, MOST_DEGREE)):
        row = [place * value for place, value in zip(places, rows[-1])]
        for earlier in rows:
            share = Fraction(sum(a * b for a, b in zip(row, earlier)), sum(b * b for b in earlier))
            row = [a - share * b for a, b in zip(row, earlier)]
        unit = Fraction(gcd(*(value.numerator for value in row)), lcm(*(value.denominator for value in row)))
        rows.append([value / unit for value in row])
    return np.array(rows[1:], dtype=float)


def _differences(method: str, names: list[str], ref: int | str) -> list[tuple[int, int]]:
    count = len(names)
    if method == "consec":
        return [(i + 1, i) for i in range(count - 1)]
    if method == "pairwise":
        return [(i, j) for i in range(count) for j in range(i + 1, count)]
    if method == "revpairwise":
        return [(j, i) for j in range(count) for i in range(j)]
    plain = [name.strip("()") if name.startswith("(") else name for name in names]
    if ref not in (plain if isinstance(ref, str) else range(1, count + 1)):
        raise GlmpyError(f"ref counts from 1 to {count}, as in R, or is one of {listing(plain, 20)}.")
    control = plain.index(ref) if isinstance(ref, str) else ref - 1
    return [(i, control) for i in range(count) if i != control]


def _weights(
    method: str | Mapping[str, ColumnLike], names: list[str], ref: int | str, sign: str
) -> tuple[list[str], sparse.csr_array]:
    """Each contrast's name, and its weights on the means of one group."""
    count = len(names)
    if isinstance(method, Mapping):
        rows = [as_floats(weights, f"The contrast '{name}'") for name, weights in method.items()]
        if not rows or not all(row.shape == (count,) and np.isfinite(row).all() for row in rows):
            raise GlmpyError(f"Each contrast needs a finite weight for each of {listing(names, 20)}.")
        return list(map(str, method)), sparse.csr_array(np.array(rows))
    if method == "eff":
        return [f"{name} effect" for name in names], sparse.csr_array(np.eye(count) - 1 / count)
    if method == "poly":
        weights = _whole_polynomials(count)
        return [*_DEGREES, "degree 5", "degree 6"][: len(weights)], sparse.csr_array(weights)
    pairs = np.array(_differences(method, names, ref))
    each = sparse.eye_array(count, format="csr")
    return [f"{names[i]} {sign} {names[j]}" for i, j in pairs], each[pairs[:, 0]] - each[pairs[:, 1]]


def adjustment_for(method: str, adjust: str | None) -> str:
    """The one that was asked for, if it suits these contrasts."""
    usual = _USUAL_ADJUSTMENT.get(method, "none")
    wanted = "dunnett" if adjust == "dunnettx" else adjust or usual
    suits_other_contrasts = wanted in ("tukey", "dunnett") and wanted != usual
    return "sidak" if suits_other_contrasts else wanted


def _regrouped(means: Means, by: str | Sequence[str] | None) -> Means:
    names = means.by if by is None else as_list(by)
    if not set(names) < set(means.labels):
        raise GlmpyError(f"by must name some, but not all, of {listing(means.labels)}.")
    return replace(means, by=names)


def _on_its_scale(means: Means, has_zero_sums: bool) -> Means:
    """Back on the response's scale, a contrast of logarithms is a ratio. Any other stays where it was averaged."""
    transform = means.transform
    if transform is not None and transform.ratio_name and has_zero_sums:
        name = transform.ratio_name if means.goes_back else "estimate"
        return replace(means, name=name, transform=transform.of_differences())
    if transform is None or not means.goes_back:
        return replace(means, name="estimate")
    remark = f"Note: contrasts are still on the {transform.name} scale. For the response's, use avg_comparisons. "
    return replace(means, name="estimate", transform=None, goes_back=False, remarks=[*means.remarks, remark])


@public(aliases={"object": "means"})
def contrast(
    means: MeansTable,
    method: ContrastMethod | Mapping[str, ColumnLike] = "eff",
    *,
    adjust: Adjust | None = None,
    by: str | Sequence[str] | None = None,
    ref: int | str = 1,
    infer: Infer = (False, True),
    level: Level | None = None,
) -> MeansTable:
    """Contrasts of marginal means, within each combination of their ``by`` variables.

    Parameters
    ----------
    means : DataFrame
        From `emmeans`. With its ``type="response"``, contrasts on a log or logit scale are ratios.
    method : str or dict
        ``"pairwise"``, ``"revpairwise"``, ``"trt.vs.ctrl"``, ``"trt.vs.ctrlk"`` (against the last), ``"consec"``,
        ``"poly"`` or ``"eff"`` (against the mean); or your own weights by name, as in ``{"a v b": [1, -1, 0]}``.
    adjust : str, optional
        ``"tukey"``, ``"dunnett"``, ``"sidak"``, ``"scheffe"``, or a method of `p_adjust`. By default Tukey's for
        pairs, Dunnett's against a control, Šidák's for ``"consec"``, ``"fdr"`` for ``"eff"``, and otherwise none.
    by : str or list of str, optional
        Other variables to compare within; ``[]`` for none.
    ref : int or str
        The control, by name or, as in R, counted from 1.
    infer : bool or pair of bool
        Whether to give intervals, and tests. `confint` also gives the intervals.
    level : float, optional

    Returns
    -------
    DataFrame
        It prints as in emmeans, and `plot` draws it.

    Examples
    --------
    >>> means = emmeans(lm("breaks ~ tension", dataset("warpbreaks")), "~ tension")
    >>> contrast(means, "poly")["estimate"].round(2).tolist()
    [-14.72, 5.28]
    """
    own = _regrouped(means._means, by)
    groups = own.groups()
    flags = np.ravel(infer).tolist()
    names = _level_names(own.labels.iloc[groups[0]].drop(columns=own.by))
    if len(names) < 2 or len(groups) * len(names) ** 2 > 2 * MAX_CONTRASTS or len(flags) not in (1, 2):
        raise GlmpyError(
            f"contrast needs from 2 means to {MAX_CONTRASTS:,} pairs of them, and one or two values of infer."
        )
    if isinstance(method, str) and method.startswith("trt"):
        ref = len(names) if method.endswith("k") else ref
        method = "trt.vs.ctrl"
    is_ratio = own.goes_back and own.transform is not None and own.transform.ratio_name is not None
    titles, weights = _weights(method, names, ref, "/" if is_ratio else "-")
    has_zero_sums = bool((np.abs(weights.sum(axis=1)) <= SUM_ROUNDING * abs(weights).sum(axis=1)).all())
    labels = own.labels[own.by].iloc[np.repeat([rows[0] for rows in groups], len(titles))].reset_index(drop=True)
    labels.insert(0, "contrast1" if "contrast" in own.by else "contrast", titles * len(groups))
    return replace(
        _on_its_scale(own, has_zero_sums),
        labels=labels,
        quantities=Quantities.joined([own.quantities[rows].combined(weights) for rows in groups]),
        adjust=adjustment_for(method if isinstance(method, str) else "own", adjust),
        level=level or own.level,
        has_intervals=flags[0],
        has_tests=flags[-1],
        null=0.0,
    ).table()


@public(aliases={"x": "means"})
def pairs(
    means: MeansTable,
    reverse: bool = False,
    *,
    adjust: Adjust | None = None,
    by: str | Sequence[str] | None = None,
    infer: Infer = (False, True),
    level: Level | None = None,
) -> MeansTable:
    """All pairwise comparisons of marginal means.

    Parameters
    ----------
    means, adjust, by, infer, level
        As for `contrast`.
    reverse : bool
        Take each earlier level from the later one.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> pairs(emmeans(lm("breaks ~ tension", dataset("warpbreaks")), "~ tension"))
     contrast estimate   SE df t.ratio p.value
     L - M       10.00 3.96 51   2.525  0.0385
     L - H       14.72 3.96 51   3.718  0.0014
     M - H        4.72 3.96 51   1.192  0.4631
    <BLANKLINE>
    P value adjustment: tukey method for comparing a family of 3 estimates
    """
    return contrast(means, "revpairwise" if reverse else "pairwise", adjust=adjust, by=by, infer=infer, level=level)

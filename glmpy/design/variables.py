"""What each variable is, over all the rows of the fit: numbers, or a factor with its levels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text
from glmpy.formula.labels import MISSING_MARKERS, in_order, looks_numeric, read_number
from glmpy.formula.learning import union
from glmpy.formula.operators import check_dates_are_clear
from glmpy.formula.syntax import Node
from glmpy.formula.values import (
    Contrast,
    Factor,
    Logical,
    Matrix,
    Value,
    as_given,
    check_levels,
    missing,
    numbers,
    take,
)

FEW_LEVELS = 12  # text with more levels than this is taken for a mistake if NUMERIC_SHARE of them are numbers
NUMERIC_SHARE = 0.75
LEVELS_READ = 2000  # enough to judge that share
ID_LEVELS = 200  # a factor with this many levels is taken for an ID if it has ID_SHARE as many as there are rows
ID_SHARE = 0.9

VariableKind: TypeAlias = Literal["numeric", "logical", "text", "factor"]


class Survey(NamedTuple):
    """What some rows show of a variable."""

    kind: VariableKind | None  # None if the rows show nothing
    names: tuple[str, ...] = ("",)
    present: Sequence[str] = ()
    template: Factor | None = None  # a factor's levels and contrast, without rows
    markers: Sequence[str] = ()  # text such as "?" in any row, even one that is not in use

    @classmethod
    def of(cls, value: Value, rows: Positions | None) -> "Survey":
        """Look at a variable in the rows in use."""
        if isinstance(value, Factor):
            present = take(value, rows).present()
            if not value.text:
                return cls("factor", (), present, take(value, np.empty(0, dtype=np.intp)))
            markers = [level for level in value.levels[:LEVELS_READ] if level.strip().lower() in MISSING_MARKERS]
            return cls("text", (), present, markers=markers)
        if isinstance(value, Matrix) and len(value.values) != 1:
            return cls("numeric", value.names or tuple(str(j + 1) for j in range(len(value.values))))
        if isinstance(value, Logical):
            return cls(None if missing(value).all() else "logical")
        return cls("numeric")

    def merge(self, other: "Survey") -> "Survey":
        """What two sets of rows show together."""
        if self.kind is None or other.kind is None:
            return other if self.kind is None else self
        if self.kind != other.kind:
            raise GlmpyError(f"A column is {self.kind} in one partition and {other.kind} in another. Set its type.")
        return self._replace(present=union(self.present, other.present), markers=union(self.markers, other.markers))


def _check_not_numbers(label: str, found: Survey) -> None:
    """Refuse text that is really a numeric column with stray cells."""
    levels = [level for level in found.present[:LEVELS_READ] if level not in found.markers]
    words = [level for level in levels if not looks_numeric(level)]
    has_only_markers = bool(found.markers and levels and not words)
    is_mostly_numbers = len(levels) > FEW_LEVELS and len(words) <= (1 - NUMERIC_SHARE) * len(levels)
    if not (has_only_markers or is_mostly_numbers):
        return
    stray = [*found.markers, *words] or [level for level in found.present if math.isnan(read_number(level))]
    cause = f"numbers except for {listing(stray)}" if stray else f"numbers such as {listing(levels, 3)}"
    raise GlmpyError(
        f"{label} is stored as text, but its {len(found.present):,} distinct values are {cause}. "
        f"Correct them (see read_data's na_strings= and decimal=), or write as.numeric({label}) "
        f"for numbers or factor({label}) for categories."
    )


def _check_not_ids(label: str, levels: int, rows: int) -> None:
    if levels >= max(ID_LEVELS, ID_SHARE * rows):
        raise GlmpyError(
            f"{label} has {levels:,} levels in {rows:,} rows, like an ID column, so each row "
            f"would get its own coefficient. Leave it out, as in y ~ . - {label}."
        )
    try:
        check_levels(levels)
    except GlmpyError as error:
        raise GlmpyError(f"{label}: {error}") from None


def _on_fewer_levels(label: str, contrast: Contrast, before: Sequence[str], after: Sequence[str]) -> Contrast:
    """Keep a contrast's meaning when some of the factor's levels do not occur."""
    if contrast.kind == "matrix" or (contrast.base and before[contrast.base] not in after):
        raise GlmpyError(
            f"The contrast of {label} needs levels that no fitted row has. Drop them from it, "
            "or choose another with contrasts=."
        )
    base = after.index(before[contrast.base]) if contrast.base else 0
    scores = tuple(score for score, level in zip(contrast.scores, before) if level in after)
    return contrast._replace(base=base, names=(), scores=scores)


@dataclass(frozen=True)
class Variable:
    """A factor has ``levels``; a numeric variable has one of ``names`` for each column."""

    label: str
    kind: VariableKind
    names: tuple[str, ...] = ("",)
    levels: tuple[str, ...] = ()
    contrast: Contrast | None = None
    originals: Mapping[str, object] | None = None
    ordered: bool = False

    @property
    def is_labelled(self) -> bool:
        """Whether it is text or a factor."""
        return self.kind in ("text", "factor")

    @property
    def classes(self) -> list[object]:
        """A response's classes, as the data spells them."""
        if self.is_labelled:
            return as_given(self.levels, self.originals)
        return [False, True] if self.levels else [0, 1]

    @classmethod
    def of(cls, node: Node, found: Survey, rows: int, contrast: Contrast | None = None) -> "Variable":
        """Settle a variable's levels, dropping unused ones, and its contrast."""
        label, template = node.text, found.template
        if found.kind == "numeric":
            return cls(label, "numeric", found.names)
        if found.kind in ("logical", None):
            return cls(label, "logical", (), ("FALSE", "TRUE"), contrast or Contrast("treatment"))
        if found.kind == "text" and node.kind != "call":
            _check_not_numbers(label, found)
            check_dates_are_clear(label, list(found.present))
        _check_not_ids(label, len(found.present), rows)
        if template is None:
            return cls(label, "text", (), tuple(in_order(found.present)), contrast or Contrast("treatment"))
        levels = tuple(template.levels)
        if len(found.present) < len(levels):
            levels = tuple(filter(set(found.present).__contains__, levels))
        if contrast is None:
            contrast = template.contrast or Contrast("poly" if template.ordered else "treatment")
            if len(levels) < len(template.levels):
                contrast = _on_fewer_levels(label, contrast, template.levels, levels)
        return cls(label, "factor", (), levels, contrast, template.originals, template.ordered)

    def columns(self, value: Value) -> Floats:
        """A numeric variable's columns."""
        if isinstance(value, Factor):
            raise GlmpyError(f"{self.label} was numeric in the fit, but is text here: {listing(value.levels)}.")
        x = numbers(value)
        if x.ndim == 1:
            x = x[None]
        if len(x) != len(self.names):
            raise GlmpyError(f"{self.label} had {len(self.names)} column(s) in the fit, but has {len(x)} here.")
        if isinstance(value, Matrix) and value.names != self.names and set(value.names) == set(self.names):
            return x[[value.names.index(name) for name in self.names]]
        return x

    def codes(self, value: Value, rows: Positions | None) -> Positions:
        """A factor's codes. Only ``rows`` need to be known to the fit; the others get the code 0 if they are not."""
        if isinstance(value, Logical) and self.kind == "logical":
            return (value.values == 1).view(np.int8)
        text = as_text(value)
        codes = text.codes_in(self.levels)
        if codes.min(initial=0) >= 0:
            return codes
        unseen = take(Factor(np.where(codes < 0, text.codes, -1), text.levels), rows).present()
        if unseen:
            raise GlmpyError(
                f"{self.label} has the level {listing(unseen)}, which the fit has not seen. "
                f"Use one of {listing(self.levels)}, or leave those rows out. With unseen='na', predict gives them NaN."
            )
        return np.maximum(codes, 0)

"""What each variable is, over all the rows of the fit: numbers, or a factor with its levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array, Index
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text
from glmpy.formula.labels import in_order, looks_numeric, read_number
from glmpy.formula.learning import union
from glmpy.formula.syntax import Node
from glmpy.formula.values import Contrast, Factor, Logical, Matrix, Value, check_levels, missing, numbers, take

FEW_LEVELS = 12  # text with more levels than this, nearly all of them numbers, is taken for a mistake
ID_LEVELS = 200  # a factor with this many levels, and nearly one for each row, is taken for an ID
_TRUTHS = ("FALSE", "TRUE")


class Survey(NamedTuple):
    """What some rows show of a variable."""

    kind: str  # numeric, logical, text or factor; empty if the rows show nothing
    names: tuple[str, ...] = ("",)
    present: tuple[str, ...] | list[str] = ()
    template: Factor | None = None


_PLAIN = Survey("numeric")


def survey(value: Value, rows: Index | None) -> Survey:
    """Look at a variable in the rows in use."""
    if isinstance(value, Factor):
        used = take(value, rows)
        assert isinstance(used, Factor)
        template = None if value.text else take(value, np.empty(0, dtype=np.intp))
        return Survey("text" if value.text else "factor", (), used.present(), template)  # type: ignore[arg-type]
    if isinstance(value, Matrix) and len(value.values) != 1:
        return Survey("numeric", value.names or tuple(str(j + 1) for j in range(len(value.values))))
    if isinstance(value, Logical):
        return Survey("" if missing(value).all() else "logical")
    return _PLAIN


def merge_surveys(a: Survey, b: Survey) -> Survey:
    """What two sets of rows show together."""
    if not a.kind or not b.kind:
        return a if a.kind else b
    if a.kind != b.kind:
        raise GlmpyError(f"A column is {a.kind} in one partition and {b.kind} in another. Set its type.")
    return a._replace(present=union(a.present, b.present))


def check_not_numbers(label: str, levels: list[str] | tuple[str, ...]) -> None:
    """Refuse text that is really a numeric column with a few stray cells."""
    sample = levels[:2000]
    if len(levels) > FEW_LEVELS and sum(map(looks_numeric, sample)) >= 0.75 * len(sample):
        odd = [level for level in sample if not looks_numeric(level)]
        odd = odd or [level for level in levels if np.isnan(read_number(level))]
        cause = f"numbers except for {listing(odd)}" if odd else f"numbers such as {listing(levels, 3)}"
        raise GlmpyError(
            f"{label} is stored as text, but its {len(levels):,} distinct values are {cause}. "
            f"Correct them (see read_data's na_strings= and decimal=), or write as.numeric({label}) "
            f"for numbers or factor({label}) for categories."
        )


@dataclass(frozen=True)
class Variable:
    """A factor has ``levels``; a numeric variable has one of ``names`` for each column."""

    label: str
    kind: str
    names: tuple[str, ...] = ("",)
    levels: tuple[str, ...] = ()
    contrast: Contrast | None = None
    originals: Mapping[str, Any] | None = None

    @property
    def classes(self) -> list[Any]:
        """A binomial response's failure and success, as the data spells them."""
        if self.kind in ("text", "factor"):
            return [(self.originals or {}).get(level, level) for level in self.levels]
        return [False, True] if self.levels else [0, 1]

    @classmethod
    def of(cls, node: Node, found: Survey, rows: int, contrast: Contrast | None = None) -> "Variable":
        """Settle a variable's levels, dropping unused ones, and its contrast."""
        label, template = node.text, found.template
        if found.kind == "numeric":
            return cls(label, "numeric", found.names)
        levels: tuple[str, ...] = _TRUTHS
        if found.kind == "text" and node.kind != "call":
            check_not_numbers(label, found.present)
        if len(found.present) >= max(ID_LEVELS, 0.9 * rows):
            raise GlmpyError(
                f"{label} has {len(found.present):,} levels in {rows:,} rows, like an ID column, so each row "
                f"would get its own coefficient. Leave it out, as in y ~ . - {label}."
            )
        if found.kind == "text":
            try:
                check_levels(len(found.present))
            except GlmpyError as error:
                raise GlmpyError(f"{label}: {error}") from None
            levels = tuple(in_order(found.present))
        elif template is not None:
            levels = tuple(filter(set(found.present).__contains__, template.levels))
            if contrast is None and (contrast := template.contrast) and len(levels) < len(template.levels):
                contrast = _without_unused(label, contrast, list(template.levels), levels)
        usual = Contrast("poly" if template is not None and template.ordered else "treatment")
        return cls(label, found.kind, (), levels, contrast or usual, template.originals if template else None)

    def encode(self, value: Value, rows: Index | None) -> Array:
        """A factor's codes, or numeric columns. Only ``rows`` need to be known to the fit."""
        if not self.levels:
            if isinstance(value, Factor):
                raise GlmpyError(f"{self.label} was numeric in the fit, but is text here: {listing(value.levels)}.")
            x = numbers(value)
            x = x[None] if x.ndim == 1 else x
            if len(x) != len(self.names):
                raise GlmpyError(f"{self.label} had {len(self.names)} column(s) in the fit, but has {len(x)} here.")
            if isinstance(value, Matrix) and value.names != self.names and set(value.names) == set(self.names):
                return x[[value.names.index(name) for name in self.names]]
            return x
        if isinstance(value, Logical) and self.kind == "logical":
            return (value.values == 1).view(np.int8)
        text = as_text(value)
        codes = text.codes_in(self.levels)
        if codes.min(initial=0) >= 0:
            return codes
        unseen = take(Factor(np.where(codes < 0, text.codes, -1), text.levels), rows)
        if isinstance(unseen, Factor) and (odd := unseen.present()):
            raise GlmpyError(
                f"{self.label} has the level {listing(odd)}, which the fit has not seen. "
                f"Use one of {listing(self.levels)}, or leave those rows out."
            )
        return np.maximum(codes, 0)


def _without_unused(label: str, contrast: Contrast, before: list[str], after: tuple[str, ...]) -> Contrast:
    """Keep a contrast's meaning when some of the factor's levels do not occur."""
    if contrast.kind == "matrix" or (contrast.base and before[contrast.base] not in after):
        raise GlmpyError(f"The contrast of {label} needs levels that no fitted row has. Drop them from it.")
    return contrast._replace(base=after.index(before[contrast.base]) if contrast.base else 0, names=())

"""The schema: what the rows of the fit decided about the columns, and how any rows are encoded by it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Array, Index
from glmpy.design.coding import coding, suffixes
from glmpy.design.frame import Frame
from glmpy.design.variables import Variable
from glmpy.engine.matrix import Coded, DesignMatrix, Part, Plain
from glmpy.errors import GlmpyError, listing
from glmpy.formula.terms import Term, Terms
from glmpy.formula.values import Contrast

MAX_COLUMNS = 10_000
MAX_PRODUCTS = 10**9  # values that must be computed and stored, beyond the data's own columns
SPARSE_WIDTH, SPARSE_VALUES = 12, 200_000  # from these sizes on, a term stays as codes in the arithmetic


class Piece(NamedTuple):
    """A variable as one term uses it."""

    variable: Variable
    contrast: Contrast | None  # None for numbers, and for all of a factor's dummies
    suffixes: Sequence[str]


def _has_margin(term: Term, label: str, earlier: set[frozenset[str]]) -> bool:
    margin = frozenset(term) - {label}
    return not margin or margin in earlier or any(margin <= other for other in earlier)


def lay_out(terms: Terms, variables: Mapping[str, Variable]) -> list[list[Piece]]:
    """A factor gets contrasts where the term without it is already in the model, else all its dummies."""
    layout, earlier, spanned, width = [], set[frozenset[str]](), terms.intercept, 0
    for term in terms.terms:
        pieces = []
        for label in term:
            variable = variables[label]
            if variable.levels:
                contrast = variable.contrast if spanned and _has_margin(term, label, earlier) else None
                pieces.append(Piece(variable, contrast, suffixes(label, variable.levels, contrast)))
                spanned = True  # without an intercept, the first factor stands in for it
            else:
                pieces.append(Piece(variable, None, variable.names))
        layout.append(pieces)
        earlier.add(frozenset(term))
        width += (own := math.prod(len(piece.suffixes) for piece in pieces))
        if width > MAX_COLUMNS or (len(term) > 1 and _cells(pieces) > 100 * MAX_COLUMNS):
            raise GlmpyError(
                f"The design has more than {MAX_COLUMNS:,} columns; {':'.join(term)} alone gives {own:,}. "
                "Leave out ID-like columns, group rare levels, or use fewer interactions."
            )
    return layout


def _cells(pieces: Sequence[Piece]) -> int:
    return math.prod(len(piece.variable.levels) or 1 for piece in pieces)


@dataclass(frozen=True)
class Schema:
    """The terms, with the levels and contrasts of their variables."""

    terms: Terms
    variables: dict[str, Variable]
    layout: list[list[Piece]]
    size: int  # the rows of the fit, on which the choice of storage depends

    @classmethod
    def of(cls, terms: Terms, variables: dict[str, Variable], size: int, partitioned: bool) -> "Schema":
        """Lay the columns out, and refuse a design that is too large before memory is taken."""
        layout = lay_out(terms, variables)
        numeric = ([len(p.suffixes) for p in pieces if not p.variable.levels] for pieces in layout)
        products = sum(math.prod(widths) for widths in numeric if len(widths) > 1)
        if size * products > MAX_PRODUCTS and not partitioned:
            raise GlmpyError(
                f"The interactions need {products:,} columns of {size:,} rows; the limit is "
                f"{MAX_PRODUCTS:,} values. Use fewer interactions, or a Dask table."
            )
        return cls(terms, variables, layout, size)

    @cached_property
    def spans(self) -> list[range]:
        """The columns of each term."""
        spans, start = [], int(self.terms.intercept)
        for pieces in self.layout:
            spans.append(range(start, start := start + math.prod(len(piece.suffixes) for piece in pieces)))
        return spans

    @cached_property
    def names(self) -> list[str]:
        """R's names for the columns."""
        names = ["(Intercept)"] * self.terms.intercept
        for pieces in self.layout:
            own = [[piece.variable.label + suffix for suffix in piece.suffixes] for piece in reversed(pieces)]
            names += own[0] if len(own) == 1 else [":".join(reversed(parts)) for parts in product(*own)]
        return names

    def columns(self, terms: Sequence[Term]) -> Index:
        """The columns of the intercept and of some terms."""
        span = self._span_of
        return np.array([0] * self.terms.intercept + [j for t in terms for j in span[frozenset(t)]], dtype=np.intp)

    @cached_property
    def _span_of(self) -> dict[frozenset[str], range]:
        return dict(zip(map(frozenset, self.terms.terms), self.spans))

    def matrix(self, frame: Frame) -> DesignMatrix:
        """The design matrix of all the frame's rows. Rows with a missing value hold nothing of use."""
        width = len(self.names)
        position = np.arange(width)
        parts: list[Part] = [Plain(position[:1], np.broadcast_to(1.0, (1, frame.size)))] * self.terms.intercept
        encoded: dict[str, Array] = {}
        for pieces, span in zip(self.layout, self.spans):
            for variable, _, _ in pieces:
                if variable.label not in encoded:
                    encoded[variable.label] = variable.encode(frame.values[variable.label], frame.rows)
            columns = position[span.start : span.stop]
            if len(pieces) == 1 and not pieces[0].variable.levels:
                parts.append(Plain(columns, encoded[pieces[0].variable.label]))
            else:
                parts += self._term(pieces, columns, encoded)
        return DesignMatrix(parts, frame.size, width)

    def _term(self, pieces: list[Piece], columns: Index, encoded: Mapping[str, Array]) -> list[Part]:
        products, cells, count = None, None, 1
        for variable, _, _ in pieces:
            values = encoded[variable.label]
            if not variable.levels:
                both = values if products is None else values[:, None] * products
                products = both.reshape(math.prod(both.shape[:-1]), both.shape[-1])
            else:
                kind = np.min_scalar_type(-count * len(variable.levels) - 1)
                cells = values if cells is None else cells + values.astype(kind) * kind.type(count)
                count *= len(variable.levels)
        if cells is None:
            assert products is not None
            return [Plain(columns, products)]
        sides = tuple((len(p.variable.levels), p.contrast) for p in pieces if p.variable.levels)
        width = len(columns) // (1 if products is None else len(products))
        table = coding(sides, width < SPARSE_WIDTH or width * self.size < SPARSE_VALUES)
        if products is None:
            return [Coded(columns, cells, None, table, table.T)]
        # One part for each product of numeric columns: find its columns among the term's.
        axes = sorted(range(len(pieces)), key=lambda i: not pieces[i].variable.levels)
        grid = columns.reshape([len(p.suffixes) for p in pieces], order="F").transpose(axes)
        return [
            Coded(own, cells, scale, table, table.T)
            for own, scale in zip(grid.reshape(width, -1, order="F").T, products)
        ]


def check_contrasts(contrasts: Mapping[str, Contrast], variables: Mapping[str, Variable]) -> None:
    """Refuse contrasts for anything but the model's factors."""
    factors = [label for label, variable in variables.items() if variable.levels]
    for label in contrasts:
        if label not in factors:
            raise GlmpyError(f"contrasts names '{label}', but the model's factors are: {listing(factors) or 'none'}.")

"""The schema: what the rows of the fit decided about the columns, and how any rows are encoded by it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, product
from typing import NamedTuple, TypeAlias

import numpy as np

from glmpy.arrays import Floats, Mask, Positions
from glmpy.design.coding import Categorical, FactorCoding, cell_coding, materialize, suffixes
from glmpy.design.frame import ModelFrame
from glmpy.design.variables import Variable
from glmpy.engine.matrix import Coded, DesignMatrix, Part, Plain
from glmpy.errors import GlmpyError
from glmpy.formula.terms import Term, Terms
from glmpy.formula.values import Contrast, code_type
from glmpy.limits import MAX_COLUMNS

MAX_PAIRS = 10**8  # of any column with one outside the largest factor, where the design is wider than MAX_COLUMNS
MAX_CODING = 10**7  # entries in the contrasts of one term
MAX_CELLS = 1_000_000  # in the grid of an interaction of factors
MAX_PRODUCTS = 10**9  # values that must be computed and stored, beyond the data's own columns
SPARSE_WIDTH, SPARSE_VALUES = 8, 200_000  # from these sizes on, a term stays as codes in the arithmetic


class CodedTerm(NamedTuple):
    """A term, with those of its factors that get all their dummies in place of contrasts."""

    labels: Term
    in_full: tuple[str, ...] = ()


INTERCEPT = CodedTerm(())
_coded_term = lru_cache(maxsize=2**14)(CodedTerm)  # drop1 lays every term out again for each term
Layout: TypeAlias = tuple[CodedTerm, ...]  # a design's terms, in the order of their columns


@lru_cache(maxsize=512)
def lay_out(terms: tuple[Term, ...], intercept: bool, factors: frozenset[str]) -> Layout:
    """R's rule: a factor gets contrasts where the term without it is already in the model, else all its dummies."""
    layout = [INTERCEPT] if intercept else []
    spans_constant = intercept
    for position, term in enumerate(terms):
        in_full = []
        for label in term:
            if label in factors:
                margin = set(term) - {label}
                has_margin = not margin or any(margin.issubset(earlier) for earlier in terms[:position])
                if not (spans_constant and has_margin):
                    in_full.append(label)
                spans_constant = True  # without an intercept, the first factor stands in for it
        layout.append(_coded_term(term, tuple(in_full)))
    return tuple(layout)


class _Piece(NamedTuple):
    """A variable as one term uses it."""

    variable: Variable
    contrast: Contrast | None  # None for numbers, and for all of a factor's dummies
    suffixes: Sequence[str]

    @property
    def coding(self) -> FactorCoding:
        return FactorCoding(len(self.variable.levels), self.contrast)


def _width(pieces: Sequence[_Piece]) -> int:
    return math.prod(len(piece.suffixes) for piece in pieces)


def _is_dummies(pieces: Sequence[_Piece]) -> bool:
    """Whether each row has at most one of a term's columns."""
    factors = [piece for piece in pieces if piece.variable.levels]
    is_plain = all(own.contrast is None or own.contrast.is_dummies for own in factors)
    return bool(factors) and is_plain and _width(factors) == _width(pieces)


def _entries(piece: _Piece) -> int:
    """About how many numbers a factor's contrasts hold."""
    is_sparse = piece.contrast is None or piece.contrast.is_dummies or piece.contrast.kind == "sum"
    return len(piece.variable.levels) * (1 if is_sparse else len(piece.suffixes))


def _check_term(term: CodedTerm, pieces: Sequence[_Piece]) -> None:
    factors = [piece for piece in pieces if piece.variable.levels]
    label = ":".join(term.labels)
    cells = math.prod(len(piece.variable.levels) for piece in factors)
    if len(factors) > 1 and cells > MAX_CELLS:
        raise GlmpyError(f"{label} has {cells:,} cells, and the limit is {MAX_CELLS:,}. Group rare levels.")
    if math.prod(map(_entries, factors)) > MAX_CODING:
        raise GlmpyError(f"{label} has too many levels for these contrasts. Use contr.treatment or contr.sum.")


@dataclass(frozen=True)
class Schema:
    """The terms, with the levels and contrasts of their variables."""

    terms: Terms
    variables: Mapping[str, Variable]
    layout: Layout
    size: int  # the rows of the fit, on which the choice of storage depends

    @classmethod
    def of(cls, terms: Terms, variables: Mapping[str, Variable], size: int) -> "Schema":
        """Lay the columns out as R does."""
        return cls(terms, variables, lay_out(terms.terms, terms.intercept, _factor_labels(variables)), size)

    def layout_of(self, terms: Sequence[Term]) -> Layout:
        """The layout that a direct fit of other terms would have. Its factors may be coded otherwise than here."""
        return lay_out(tuple(sorted(terms, key=len)), self.intercept, _factor_labels(self.variables))

    def part_layouts(self) -> list[Layout]:
        """For a formula in parts, each one's share of the terms that are laid out."""
        present = list(dict.fromkeys(term.labels for term in self.layout if term.labels))
        # If it is not, columns were removed and the rest keep their coding.
        is_direct = self.layout == self.layout_of(present)
        parts = self.terms.of_parts(present if is_direct else None)
        layouts = [lay_out(part.terms, part.intercept, _factor_labels(self.variables)) for part in parts]
        return [tuple(term for term in own if term == INTERCEPT or term.labels in present) for own in layouts]

    def with_layout(self, layout: Layout) -> "Schema":
        """Other columns of the same variables."""
        return replace(self, layout=layout)

    @property
    def intercept(self) -> bool:
        """Whether the first column is the intercept."""
        return self.layout[:1] == (INTERCEPT,)

    @cached_property
    def _pieces(self) -> list[list[_Piece]]:
        def piece(variable: Variable, term: CodedTerm) -> _Piece:
            if not variable.levels:
                return _Piece(variable, None, variable.names)
            contrast = None if variable.label in term.in_full else variable.contrast
            return _Piece(variable, contrast, suffixes(variable.label, variable.levels, contrast))

        return [[piece(self.variables[label], term) for label in term.labels] for term in self.layout]

    @cached_property
    def spans(self) -> dict[CodedTerm, range]:
        """The columns of each term. A design that is too wide is refused here, before memory is taken for it."""
        spans = {}
        start = 0
        for term, pieces in zip(self.layout, self._pieces):
            spans[term] = range(start, start + _width(pieces))
            start += _width(pieces)
            _check_term(term, pieces)
        largest = max((_width(pieces) for pieces in self._pieces if _is_dummies(pieces)), default=0)
        others = start - largest
        if start > MAX_COLUMNS and (others > min(MAX_COLUMNS, largest) or start * others > MAX_PAIRS):
            widest = max(spans, key=lambda term: len(spans[term]))
            raise GlmpyError(
                f"The design has more than {MAX_COLUMNS:,} columns; {':'.join(widest.labels)} alone gives "
                f"{len(spans[widest]):,}. Only one factor may be larger, and then beside at most "
                f"{min(MAX_COLUMNS, MAX_PAIRS // start):,} other columns. Leave out IDs, or group rare levels."
            )
        return spans

    @property
    def term_columns(self) -> dict[str, range]:
        """The columns of each term but the intercept, by its label."""
        return {":".join(term.labels): span for term, span in self.spans.items() if term != INTERCEPT}

    @cached_property
    def width(self) -> int:
        """The number of columns."""
        return self.spans[self.layout[-1]].stop if self.layout else 0

    def check_fits_in_memory(self) -> None:
        """Refuse products of numeric columns that could not be held."""
        numeric = ([piece for piece in pieces if not piece.variable.levels] for pieces in self._pieces)
        products = sum(_width(pieces) for pieces in numeric if len(pieces) > 1)
        if self.width and self.size * products > MAX_PRODUCTS:
            raise GlmpyError(
                f"The interactions need {products:,} columns of {self.size:,} rows; the limit is "
                f"{MAX_PRODUCTS:,} values. Use fewer interactions, or a Dask table."
            )

    @cached_property
    def names(self) -> list[str]:
        """R's names for the columns."""
        names = []
        for pieces in self._pieces:
            parts = [[piece.variable.label + suffix for suffix in piece.suffixes] for piece in pieces]
            if len(parts) == 1:
                names += parts[0]
            else:  # the first variable varies fastest
                names += [":".join(reversed(own)) or "(Intercept)" for own in product(*reversed(parts))]
        return names

    @cached_property
    def is_shown(self) -> Mask:
        """Which columns are printed: all but those of the factors after a bar."""
        is_shown = np.ones(self.width, dtype=bool)
        for term, span in self.spans.items():
            is_shown[span.start : span.stop] = term.labels not in self.terms.fixed_effects
        return is_shown

    def columns(self, layout: Layout) -> Positions:
        """The columns of some of the terms."""
        spans = self.spans
        return np.fromiter(chain.from_iterable(map(spans.__getitem__, layout)), dtype=np.intp)

    def _encode(self, frame: ModelFrame) -> dict[str, np.ndarray]:
        """The codes of each factor, and the columns of each other variable."""
        encoded: dict[str, np.ndarray] = {}
        for label in dict.fromkeys(label for term in self.layout for label in term.labels):
            variable, value = self.variables[label], frame.values[label]
            encoded[label] = variable.codes(value, frame.rows) if variable.levels else variable.columns(value)
        return encoded

    def dense_matrix(self, frame: ModelFrame) -> Floats:
        """The design of the rows in use, as formulaic builds it: rows by columns."""
        if not (self.width and frame.count):
            return np.empty((frame.count, self.width))
        encoded = {label: values[..., frame.used_rows] for label, values in self._encode(frame).items()}

        def column(piece: _Piece) -> Categorical | Floats:
            values = encoded[piece.variable.label]
            return Categorical(values, piece.coding) if piece.variable.levels else values

        terms = [list(map(column, pieces)) for pieces in self._pieces]
        return np.asarray(materialize(terms, frame.count, "numpy"), dtype=float)

    def matrix(self, frame: ModelFrame) -> DesignMatrix:
        """The design of all the frame's rows, in compact form. Rows with a missing value hold nothing of use."""
        encoded = self._encode(frame)
        position = np.arange(self.width)
        parts: list[Part] = []
        for pieces, span in zip(self._pieces, self.spans.values()):
            columns = position[span.start : span.stop]
            numeric = [encoded[piece.variable.label] for piece in pieces if not piece.variable.levels]
            if not pieces:
                parts.append(Plain(columns, np.broadcast_to(1.0, (1, frame.size))))
            elif len(numeric) == len(pieces):
                parts.append(Plain(columns, _products(numeric)))
            else:
                parts += self._coded_parts(pieces, columns, encoded, _products(numeric) if numeric else None)
        return DesignMatrix(parts, frame.size, self.width)

    def _coded_parts(
        self, pieces: list[_Piece], columns: Positions, encoded: Mapping[str, np.ndarray], scales: Floats | None
    ) -> list[Coded]:
        """A term with factors: one part for each product of its numeric columns."""
        factors = [piece for piece in pieces if piece.variable.levels]
        cells = _cells([encoded[piece.variable.label] for piece in factors], factors)
        width = _width(factors)
        is_small = width < SPARSE_WIDTH or width * self.size < SPARSE_VALUES
        coding = cell_coding(tuple(piece.coding for piece in factors), dense=is_small)
        if scales is None:
            return [Coded(columns, cells, None, coding, coding.T)]
        factors_first = sorted(range(len(pieces)), key=lambda i: not pieces[i].variable.levels)
        grid = columns.reshape([len(piece.suffixes) for piece in pieces], order="F").transpose(factors_first)
        columns_of_each = grid.reshape(width, -1, order="F").T
        return [Coded(own, cells, scale, coding, coding.T) for own, scale in zip(columns_of_each, scales)]


def _factor_labels(variables: Mapping[str, Variable]) -> frozenset[str]:
    return frozenset(label for label, variable in variables.items() if variable.levels)


def _products(variables: Sequence[Floats]) -> Floats:
    """Every product of one column of each variable, the first varying fastest."""
    products = variables[0]
    for columns in variables[1:]:
        products = (columns[:, None] * products).reshape(len(columns) * len(products), products.shape[-1])
    return products


def _cells(codes: Sequence[Positions], factors: Sequence[_Piece]) -> Positions:
    """Each row's cell in the grid of some factors, the first varying fastest."""
    cells = codes[0]
    count = len(factors[0].variable.levels)
    for own, factor in zip(codes[1:], factors[1:]):
        kind = code_type(count * len(factor.variable.levels))
        cells = cells + own.astype(kind) * kind.type(count)
        count *= len(factor.variable.levels)
    return cells

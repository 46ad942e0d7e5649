"""A design matrix in parts: views of numeric columns, and factors as codes.

Dense values are stored one column to a row, so that each column is contiguous.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array, Index


class Plain(NamedTuple):
    """Numeric columns as they are."""

    columns: Index
    values: Array

    def take(self, rows: Any) -> "Plain":
        """Some rows."""
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.take(rows, axis=1)
        return Plain(self.columns, values)

    def select(self, which: Index, columns: Index) -> "Plain":
        """Some columns, at new positions."""
        return Plain(columns, self.values if len(which) == len(self.columns) else self.values[which])

    def expand(self) -> Array:
        """The dense values."""
        return self.values


class Coded(NamedTuple):
    """Columns that each row looks up by its cell, and multiplies by ``scale``.

    With a dense ``coding`` (columns by cells) they are expanded for each pass; with a sparse one, never.
    """

    columns: Index
    cells: Index
    scale: Array | None
    coding: Any

    def take(self, rows: Any) -> "Coded":
        """Some rows."""
        return Coded(
            self.columns, self.cells[rows], None if self.scale is None else self.scale[rows], self.coding
        )

    def select(self, which: Index, columns: Index) -> "Coded":
        """Some columns, at new positions."""
        coding = self.coding if len(which) == len(self.columns) else self.coding[which]
        return Coded(columns, self.cells, self.scale, coding)

    def scaled(self, values: Array) -> Array:
        """Per-row values, times the scale."""
        return values if self.scale is None else values * self.scale

    def expand(self) -> Array:
        """The dense values."""
        return self.scaled(self.coding.take(self.cells, axis=1))

    def totals(self, values: Array) -> Array:
        """The sum of scaled values in each cell, for one vector or several."""
        if values.ndim == 2:
            return np.array([self.totals(row) for row in values]).reshape(-1, self.coding.shape[1])
        return np.bincount(self.cells, self.scaled(values), self.coding.shape[1])


Part = Plain | Coded


@dataclass
class Gram:
    """X'WX, with the factors' blocks left as tables of cells until all rows are summed."""

    width: int
    dense_columns: Index | None
    codings: list[tuple[Index, Any]]
    tables: list[Array]

    def __add__(self, other: "Gram") -> "Gram":
        return replace(self, tables=list(map(np.add, self.tables, other.tables)))

    def full(self) -> Array:
        """The cross-product itself."""
        if self.dense_columns is None:
            return self.tables[0]
        out, tables = np.zeros((self.width, self.width)), iter(self.tables)

        def put(rows: Index, columns: Index, block: Array) -> None:
            out[np.ix_(rows, columns)] = block
            out[np.ix_(columns, rows)] = block.T

        put(self.dense_columns, self.dense_columns, next(tables))
        for columns, coding in self.codings:
            put(columns, self.dense_columns, coding @ next(tables).T)
            put(columns, columns, (coding.multiply(next(tables)) @ coding.T).toarray())
        for (rows, first), (columns, second) in combinations(self.codings, 2):
            table = next(tables).reshape(first.shape[1], second.shape[1])
            put(rows, columns, first @ (second @ table.T).T)
        return out


class DesignMatrix:
    """Some rows of a design matrix."""

    def __init__(self, parts: Sequence[Part], size: int, width: int) -> None:
        self.parts, self.size, self.width = parts, size, width

    def take(self, rows: slice | Index) -> "DesignMatrix":
        """Some rows: views for a slice, copies for positions."""
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return DesignMatrix([part.take(rows) for part in self.parts], size, self.width)

    def select(self, columns: Index) -> "DesignMatrix":
        """Some columns, in the order given."""
        position = np.full(self.width, -1)
        position[columns] = np.arange(len(columns))
        parts = []
        for part in self.parts:
            moved = position[part.columns]
            if len(which := (moved >= 0).nonzero()[0]):
                parts.append(part.select(which, moved[which]))
        return DesignMatrix(parts, self.size, len(columns))

    def packed(self, scratch: bool = False) -> "Packed":
        """The dense parts gathered into one array. ``scratch`` lets one cross-product overwrite it."""
        dense: list[Part] = []
        sparse = []
        for part in self.parts:
            if isinstance(part, Plain) or isinstance(part.coding, np.ndarray):
                dense.append(part)
            else:
                sparse.append(part._replace(cells=part.cells.astype(np.intp, copy=False)))
        columns = np.concatenate([part.columns for part in dense]) if dense else np.empty(0, dtype=np.intp)
        values = np.empty((len(columns), self.size))
        if dense:
            np.concatenate([part.expand() for part in dense], out=values)
        return Packed(Plain(columns, values), sparse, self.width, scratch)


class Packed(DesignMatrix):
    """A design matrix that is ready for arithmetic."""

    def __init__(self, plain: Plain, sparse: list[Coded], width: int, scratch: bool) -> None:
        super().__init__([plain, *sparse], plain.values.shape[1], width)
        self.values, self.sparse, self.scratch = plain.values, sparse, scratch
        in_order = not sparse and plain.columns.tolist() == list(range(width))
        self.columns = None if in_order else plain.columns

    def packed(self, scratch: bool = False) -> "Packed":
        return self

    def times(self, coef: Array) -> Array:
        """X b, for one vector b or for each row of a matrix."""
        if self.columns is None:
            return coef @ self.values
        out = coef[..., self.columns] @ self.values
        for part in self.sparse:
            out += part.scaled((part.coding.T @ coef[..., part.columns].T).T.take(part.cells, axis=-1))
        return out

    def against(self, u: Array) -> Array:
        """X'u, for one vector u or for each row of a matrix."""
        dense = self.values @ u if u.ndim == 1 else u @ self.values.T
        if self.columns is None:
            return dense
        out = np.empty((*u.shape[:-1], self.width))
        out[..., self.columns] = dense
        for part in self.sparse:
            out[..., part.columns] = (part.coding @ part.totals(u).T).T
        return out

    def gram(self, weights: Array | float) -> Gram:
        """X'WX."""
        tables = []
        if self.sparse:
            w = np.broadcast_to(weights, self.size)
            weighted = self.values * w
            for part in self.sparse:
                tables += [part.totals(weighted), part.totals(part.scaled(w))]
            for first, second in combinations(self.sparse, 2):
                cells = first.cells * second.coding.shape[1] + second.cells
                count = first.coding.shape[1] * second.coding.shape[1]
                tables.append(np.bincount(cells, first.scaled(second.scaled(w)), count))
        if isinstance(weights, float):
            dense = weights * (self.values @ self.values.T)
        else:
            rooted = np.multiply(self.values, np.sqrt(weights), out=self.values if self.scratch else None)
            dense = rooted @ rooted.T
        return Gram(self.width, self.columns, [(p.columns, p.coding) for p in self.sparse], [dense, *tables])

    def dense(self) -> Array:
        """Every column in order, expanded."""
        return self.values if self.columns is None else self.times(np.eye(self.width))

    def pieces(self, width: int = 0) -> list[tuple[slice, "Packed"]]:
        """Runs of rows, few enough that ``width`` values for each stay small."""
        step = max(2**20 // max(width, self.width, 1), 2 * self.width)
        if self.size <= step:
            return [(slice(None), self)]
        runs = [slice(start, start + step) for start in range(0, self.size, step)]
        return [(run, self.take(run).packed()) for run in runs]

    def squared_norms(self, transform: Array) -> Array:
        """The squared length of each row of X T."""
        images = (piece.times(transform.T) for _, piece in self.pieces())
        return np.concatenate([np.einsum("ij,ij->j", image, image) for image in images])

"""Parameters of several linear predictors on one design, as a model with several classes or parts has."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.matrix import Packed
from glmpy.engine.rows import Block


@dataclass(frozen=True, eq=False)
class Parameters:
    """Each parameter multiplies one ``column`` of the design in one linear ``predictor``."""

    predictor: Positions
    column: Positions
    predictors: int
    width: int

    @classmethod
    def of(cls, columns: list[Positions], width: int) -> "Parameters":
        """From the columns that each linear predictor uses."""
        predictor = np.repeat(np.arange(len(columns)), [len(own) for own in columns])
        return cls(predictor, np.concatenate(columns), len(columns), width)

    @classmethod
    @lru_cache(maxsize=64)
    def on_every_column(cls, predictors: int, width: int) -> "Parameters":
        """Linear predictors that each use the whole design."""
        predictor, column = np.divmod(np.arange(predictors * width), width or 1)
        return cls(predictor, column, predictors, width)

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def members(self) -> list[Positions]:
        """The positions of each linear predictor's parameters."""
        return [np.flatnonzero(self.predictor == k) for k in range(self.predictors)]

    def select(self, which: Positions) -> "Parameters":
        """Some of the parameters."""
        return Parameters(self.predictor[which], self.column[which], self.predictors, self.width)

    def spread(self, values: Floats) -> Floats:
        """One value for each parameter, along the last axis, as a table of predictors by columns."""
        table = np.zeros((*values.shape[:-1], self.predictors, self.width))
        table[..., self.predictor, self.column] = values
        return table

    def linear_predictors(self, block: Block, values: Floats) -> Floats:
        """The linear predictors by the rows. One offset belongs to the first; several, to as many as there are."""
        eta = block.design.times(self.spread(values))
        if block.offset is not None:
            offsets = np.atleast_2d(block.offset)
            eta[: len(offsets)] += offsets
        return eta

    def total(self, X: Packed, derivatives: Floats) -> Floats:
        """The chain rule: from each row's derivatives in the linear predictors, their sum's in the parameters."""
        return X.transpose_times(derivatives)[self.predictor, self.column]

    def by_row(self, X: Packed, derivatives: Floats) -> Floats:
        """The same for each row alone, as a dense table of parameters by rows."""
        return derivatives[self.predictor] * X.dense()[self.column]

    def gram(self, X: Packed, weights: Floats) -> Floats:
        """The sum of ``x W x'`` over the rows, each with a symmetric matrix W over the linear predictors."""
        product = np.empty((len(self), len(self)))
        for k, rows in enumerate(self.members):
            if len(rows) == 1:  # such as a threshold, which needs no whole cross-product
                column = X.times(np.eye(1, self.width, self.column[rows[0]])[0])
                product[rows[0]] = product[:, rows[0]] = self.total(X, weights[k] * column)
                continue
            for m, columns in enumerate(self.members[: k + 1]):
                block = X.signed_gram(weights[k, m]).full()[np.ix_(self.column[rows], self.column[columns])]
                product[np.ix_(rows, columns)] = block
                product[np.ix_(columns, rows)] = block.T
        return product

    def images(self, X: Packed, directions: Floats) -> Floats:
        """How each column of ``directions`` moves the linear predictors: predictors by directions by rows."""
        tables = self.spread(directions.T)
        return np.array([X.times(tables[:, k]) for k in range(self.predictors)])

"""The rows of a series of fits: from a matrix and a response as in R, or from a formula and a table."""

from collections import ChainMap
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from glmpy.arguments import TableLike, Variables, as_floats, unchecked
from glmpy.arrays import Floats
from glmpy.design.encoding import Encoding, Unseen
from glmpy.design.frame import MAX_SIZE
from glmpy.design.response import ResponseRule
from glmpy.design.row_arguments import RowArguments
from glmpy.design.sample import Labels, LocalSample, PerRow, Sample, labelled_rows, with_weight
from glmpy.design.schema import MAX_PRODUCTS
from glmpy.engine.matrix import DesignMatrix, Plain
from glmpy.engine.rows import Block, LocalRows, Rows, split
from glmpy.errors import GlmpyError, describe, listing
from glmpy.fit.fitting import sample_of
from glmpy.formula.callers import caller_variables, name_of, variable_name
from glmpy.formula.formulas import as_formula, is_formula, terms_of
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import parse
from glmpy.formula.tables import Table, by_label, has_rows, in_order_of, is_dask, is_table
from glmpy.inference.prediction import OnNewRows
from glmpy.limits import check_square

MatrixOrFormula: TypeAlias = Annotated[str | ArrayLike | TableLike, unchecked]
ResponseOrTable: TypeAlias = Annotated[ArrayLike | TableLike, unchecked]
NewX: TypeAlias = Annotated[ArrayLike | TableLike, unchecked]


def _matrix(x: Any, what: str, names: tuple[str, ...] | None = None) -> tuple[Floats, list[str] | None, Any]:
    """Columns by rows, with the labels of each if it has any. A table's columns are picked by their ``names``."""
    if is_dask(x):
        raise GlmpyError(f"{what} cannot be a Dask object. Give a formula, and the Dask table as the data.")
    if sparse.issparse(x):
        if x.shape[0] * x.shape[1] > MAX_PRODUCTS:
            raise GlmpyError(f"A sparse {what} is made dense, up to {MAX_PRODUCTS:,} values. Use fewer columns.")
        x = x.toarray()
    if not is_table(x):
        values = as_floats(x, what)
        return (values.T if values.ndim == 2 else values), None, None
    table = Table(x)
    frame = table.to_pandas()
    if names is not None and table.names != list(names):
        absent = sorted(set(names) - set(table.names))
        if absent:
            raise GlmpyError(f"{what} has no column {listing(absent)}, which the model uses. Add it.")
        frame = frame.set_axis(table.names, axis=1)[list(names)]
    not_numeric = [dtype for dtype in set(frame.dtypes) if dtype.kind not in "fiub"]
    if not_numeric:
        name = next(name for name, dtype in frame.dtypes.items() if dtype in not_numeric)
        raise GlmpyError(f"The column '{name}' of {what} is not numeric. Use a formula, or model_matrix.")
    return frame.to_numpy(dtype=float, na_value=np.nan).T, table.names, table.index


def _check_values(columns: Floats, names: list[str]) -> None:
    with np.errstate(all="ignore"):
        if np.einsum("ji,ji->", columns, columns) < MAX_SIZE**2:
            return
    name = names[np.argmin((np.abs(columns) < MAX_SIZE / columns.size).all(axis=1))]
    raise GlmpyError(f"The column '{name}' of x has missing or infinite values. Fill them in, or use a formula.")


def _with_ones(columns: Floats) -> DesignMatrix:
    width = len(columns) + 1
    size = columns.shape[1]
    parts = [Plain(np.arange(1), np.ones((1, size))), Plain(np.arange(1, width), columns)]
    return DesignMatrix(parts, size, width)


def _offsets(offset: Any, what: str, index: pd.Index | None, size: int, predictors: int) -> Floats:
    """Offsets that are given as numbers: one for each row and linear predictor."""
    values = as_floats(by_label(what, in_order_of(offset, index), index), what)
    shapes = [(size, predictors), *([(size,)] if predictors == 1 else [])]
    if values.shape not in shapes or not np.isfinite(values).all():
        columns = f" and {predictors} classes" if predictors > 1 else ""
        raise GlmpyError(f"{what} needs a finite number for each of the {size} rows{columns}.")
    return values.T.reshape(-1) if predictors == 1 else values.T


def _plus_offset(block: Block, offset: Floats) -> Block:
    return block._replace(offset=offset if block.offset is None else block.offset + offset)


@dataclass(frozen=True)
class Design:
    """The columns, and how new rows are turned into them. It holds no rows."""

    names: tuple[str, ...]
    has_ones: bool  # whether the first column is an intercept's
    encoding: Encoding | None  # None for a matrix
    has_own_names: bool = True
    offsets: int = 0  # for each row, if they were given as numbers

    def _new_matrix(self, newx: NewX) -> tuple[pd.Index, Block]:
        if isinstance(newx, pd.Series):
            newx = newx.to_frame().T
        columns, _, index = _matrix(newx, "newx", self.names[1:] if self.has_own_names else None)
        columns = columns[:, None] if columns.ndim == 1 else columns
        if columns.ndim != 2 or len(columns) != len(self.names) - 1:
            raise GlmpyError(f"newx must be a matrix with the {len(self.names) - 1} columns of x.")
        size = columns.shape[1]
        return pd.RangeIndex(size) if index is None else index, Block(_with_ones(columns), np.empty(size))

    def apply(
        self,
        work: PerRow,
        columns: Labels,
        newx: NewX | None,
        newoffset: ArrayLike | None = None,
        unseen: Unseen = "error",
    ) -> Any:
        """What ``work`` gives for each new row."""
        if newx is None:
            raise GlmpyError("Give the rows to predict for. As in R, this kind of fit has no fitted values.")
        if (newoffset is None) == bool(self.offsets):
            raise GlmpyError("Give newoffset if, and only if, the fit's offset was given as numbers.")
        if self.encoding is None:
            index, whole = self._new_matrix(newx)
            if self.offsets:
                whole = _plus_offset(whole, _offsets(newoffset, "newoffset", index, whole.size, self.offsets))
            values = LocalRows(split(whole, None)).collect(work)
            return pd.Series(values.reshape(-1), index) if columns is None else pd.DataFrame(values.T, index, columns)
        encoding = replace(self.encoding, unseen=unseen)
        if not self.offsets:
            return OnNewRows(encoding, work, columns).on_any_table(newx)
        frame = encoding.new_frame(Table(newx))
        offset = _offsets(newoffset, "newoffset", frame.index, frame.size, self.offsets)
        pairs = LocalRows(encoding.new_blocks(frame)).beside(offset[..., frame.used_rows])
        return labelled_rows(frame, LocalRows(_plus_offset(*pair) for pair in pairs).collect(work), columns, pad=True)


@dataclass(frozen=True, eq=False)
class SeriesData:
    """A design with its rows of positive weight. For a matrix, the sample holds all but the columns."""

    design: Design
    sample: Sample
    rows: Rows
    call_texts: dict[str, str]  # what the caller calls the first two arguments

    @classmethod
    def of(
        cls, x: MatrixOrFormula, y: Any, rule: ResponseRule, arguments: RowArguments, env: Variables | None
    ) -> "SeriesData":
        """From either way of calling."""
        variables = caller_variables(env)
        if not is_formula(x):
            texts = {name: variable_name(own, variables) or name for name, own in (("x", x), ("y", y))}
            return cls._of_matrix(x, y, rule, arguments, variables, texts)
        formula = as_formula(x)
        scope = Scope(None if y is None else Table.snapshot(y), variables)
        sample = sample_of(arguments.specification(terms_of(formula, scope.table), scope), rule, scope)
        schema = sample.encoding.schema
        check_square(schema.width, "A path from a formula")
        texts = {"formula": parse(formula).text} | ({} if y is None else {"data": str(name_of(y, variables))})
        design = Design(tuple(schema.names), schema.intercept, sample.encoding.pruned())
        return cls(design, sample, sample.weighted_rows, texts)

    @classmethod
    def _of_matrix(
        cls, x: Any, y: Any, rule: ResponseRule, arguments: RowArguments, variables: Variables, texts: dict[str, str]
    ) -> "SeriesData":
        columns, own_names, index = _matrix(x, "x")
        if columns.ndim != 2 or not columns.size:
            raise GlmpyError(f"x must be a formula, or a matrix with a column for each predictor, not {describe(x)}.")
        if not has_rows(y) or len(y) != columns.shape[1]:
            raise GlmpyError(f"y must be a response with one value for each of the {columns.shape[1]} rows of x.")
        names = own_names or [f"V{j + 1}" for j in range(len(columns))]
        _check_values(columns, names)
        scope = Scope(None, ChainMap({"y": by_label("y", y, index)}, variables))  # type: ignore[arg-type]
        scope.index = y.index if index is None and isinstance(y, pd.Series | pd.DataFrame) else index
        spec = arguments.specification(terms_of("y ~ 1", None), scope)
        sample = sample_of(spec, rule, scope)
        assert isinstance(sample, LocalSample)
        if sample.encoding.counts.omitted:
            raise GlmpyError("y or weights has missing values. Leave those rows out, or use a formula.")
        whole = sample.encoding.whole_block(sample.frame).with_matrix(_with_ones(columns))
        blocks = (with_weight(rule.finish(block)) for block in split(whole, sample.frame.rows))
        design = Design(("(Intercept)", *names), True, None, has_own_names=own_names is not None)
        return cls(design, sample, LocalRows(block for block in blocks if block.size), texts)

    def local(self, what: str) -> tuple[LocalSample, LocalRows]:
        """The rows, for work that needs them in memory."""
        if not (isinstance(self.sample, LocalSample) and isinstance(self.rows, LocalRows)):
            raise GlmpyError(
                f"{what} is not supported for a Dask table. Only least squares with no folds runs there, "
                "since it needs nothing but cross-products. Use a sample in memory."
            )
        return self.sample, self.rows

    def with_offset(self, offset: ArrayLike, predictors: int) -> "SeriesData":
        """With offsets that are given as numbers."""
        sample, rows = self.local("An offset given as numbers")
        frame = sample.frame
        values = _offsets(offset, "offset", frame.index, frame.size, predictors)[..., frame.used_rows]
        blocks = (_plus_offset(*pair) for pair in rows.beside(values[..., sample.with_weight()]))
        return replace(self, design=replace(self.design, offsets=predictors), rows=LocalRows(blocks))

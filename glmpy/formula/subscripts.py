"""R's subscripts: positions from 1, negative positions, conditions and names."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from glmpy.arrays import Positions
from glmpy.errors import GlmpyError, listing, suggest
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import as_text
from glmpy.formula.labels import label
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table
from glmpy.formula.values import Factor, Logical, Matrix, Value, numbers, size, take

_MAKE_POSITIONS = ("which", "seq", "seq_along", "seq_len", "length", "nrow")


def names_as_positions(node: Node) -> Iterator[str]:
    """The variables that a subscript uses as positions, and not only to work R's positions out."""
    if node.kind == "name":
        yield node.name
    elif not (node.calls(*_MAKE_POSITIONS) or ":" in node.operators):
        for arg in node.args:
            yield from names_as_positions(arg)


def positions(subscript: Value | None, length: int, names: Sequence[str] = ()) -> Positions:
    """R's subscript as 0-based positions. None, an empty subscript, takes everything."""
    everything = np.arange(length)
    if subscript is None:
        return everything
    if isinstance(subscript, Factor):
        wanted = subscript.strings()
        for name in wanted:
            if name not in names:
                raise GlmpyError(f"there is no column '{name}'.{suggest(name, names)}")
        return np.array([names.index(name) for name in wanted], dtype=int)
    values = numbers(subscript)
    if isinstance(subscript, Logical) and len(values) == length:
        return everything[values == 1]
    is_within = (np.abs(values) >= 1) & (np.abs(values) <= length)
    has_both_signs = (values < 0).any() and (values > 0).any()
    if isinstance(subscript, Logical) or has_both_signs or not is_within.all():
        raise GlmpyError(f"inside a formula, positions are R's: they run from 1 to {length}.")
    chosen = np.abs(values).astype(int) - 1
    return np.setdiff1d(everything, chosen) if (values < 0).any() else chosen


def table_columns(table: Table, subscript: Value | None) -> Value:
    """Some columns of a table, as a matrix; a single one as itself."""
    if isinstance(subscript, Factor):
        subscript = Factor(subscript.codes, [table.find(name) or name for name in subscript.levels])
    return table.matrix([table.names[j] for j in positions(subscript, len(table.names), table.names)])


def matrix_columns(matrix: Matrix, subscript: Value | None) -> Value:
    """Some columns of a matrix; a single one as a vector."""
    chosen = positions(subscript, len(matrix.values), matrix.names)
    if len(chosen) == 1:
        return matrix.values[chosen[0]]
    names = tuple(matrix.names[j] for j in chosen) if matrix.names else ()
    return Matrix(matrix.values[chosen], names)


def _entries_at(entries: Value, places: Positions) -> Value:
    """The entries at some positions, with a missing value for -1."""
    found = take(entries, np.maximum(places, 0))
    if isinstance(found, Factor):
        return Factor(np.where(places < 0, -1, found.codes), found.levels, found.text, found.ordered)
    values = np.where(places < 0, np.nan, numbers(found))
    return Logical(values) if isinstance(found, Logical) else values


def look_up_by_name(entries: Value, names: Sequence[str], keys: Value) -> Value:
    """For each row, the entry that its key names."""
    text = as_text(keys)
    strangers = [level for level in text.present() if level not in names]
    if strangers:
        raise GlmpyError(f"there is no entry for {listing(strangers)}. There are entries for {listing(names)}.")
    return _entries_at(entries, text.codes_in(names))


def look_up_in_series(entries: pd.Series, keys: Value) -> Value:
    """For each row, the entry of the caller's dict or Series that its key names."""
    if isinstance(entries.index, pd.RangeIndex):
        return look_up_by_position(as_value(entries), keys)
    return look_up_by_name(as_value(entries), list(map(label, entries.index.tolist())), keys)


def look_up_by_position(entries: Value, keys: Value) -> Value:
    """For each row, the entry at its number, which counts from 1, or at the number of its factor's level."""
    if isinstance(keys, Factor) and keys.text:
        raise GlmpyError("text can only pick entries that have names. Use a dict, or write factor(g) as the subscript.")
    if isinstance(keys, Factor):
        if keys.unseen or len(keys.levels) > size(entries):
            raise GlmpyError(f"there are {size(entries)} entries for the levels {listing(keys.levels)}.")
        return _entries_at(entries, keys.codes)
    counts = numbers(keys)
    if ((counts < 1) | (counts > size(entries))).any():
        raise GlmpyError(f"inside a formula, positions are R's: they run from 1 to {size(entries)}.")
    return _entries_at(entries, np.nan_to_num(counts).astype(int) - 1)

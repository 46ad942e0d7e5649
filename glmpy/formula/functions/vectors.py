"""Functions that make, join and convert vectors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing, warn
from glmpy.formula.conversion import as_text, exact_numbers, on_shared_levels
from glmpy.formula.functions.arithmetic import elementwise
from glmpy.formula.functions.times import TimeUnit, in_units
from glmpy.formula.labels import MISSING_LEVEL, read_number
from glmpy.formula.learning import Context
from glmpy.formula.operators import MAX_SEQUENCE, STEP_ROUNDING, as_truth, sequence
from glmpy.formula.values import (
    Factor,
    Identifiers,
    Logical,
    Matrix,
    Time,
    Value,
    common_size,
    missing,
    numbers,
    shaped_like,
    size,
    take,
    truth_values,
)


def identity(context: Context, x: Value) -> Value:
    return x


def offset(context: Context, object: Floats) -> Floats:
    return object


def as_numeric(context: Context, x: Value, *, units: TimeUnit | None = None) -> Value:
    if units is not None:
        return numbers(in_units(x, units))
    if isinstance(x, Identifiers):
        return x
    if not isinstance(x, Factor):
        return shaped_like(numbers(x), x)
    if not x.text:
        if x.unseen and not context.memory.unseen_is_missing:
            raise GlmpyError(f"the fit has not seen the level {listing(x.levels[-x.unseen :])}.")
        return x.look_up([*range(1, len(x.known_levels) + 1), *[np.nan] * x.unseen])
    parsed = [read_number(level) for level in x.levels]
    unread = [level for level, number in zip(x.levels, parsed) if np.isnan(number)]
    if unread:
        warn(f"NAs introduced by coercion in {context.node.text}, for {listing(unread)}.")
    return x.look_up(parsed)


def as_integer(context: Context, x: Value) -> Value:
    return x if isinstance(x, Identifiers) else elementwise(context, np.trunc, as_numeric(context, x))


def as_logical(context: Context, x: Value) -> Value:
    return truth_values(as_truth(numbers(x)), x)


def as_character(context: Context, x: Value) -> Factor:
    text = as_text(x)
    return Factor(text.codes, text.levels, text=True)


def as_plain(context: Context, x: Value) -> Value:
    """``as.vector`` and ``as.matrix``, which turn a factor into text."""
    return as_character(context, x) if isinstance(x, Factor) else x


def unclass(context: Context, x: Value) -> Value:
    is_factor = isinstance(x, Factor) and not x.text
    return as_numeric(context, x) if is_factor or isinstance(x, Time) else x


def is_na(context: Context, x: Value) -> Value:
    gaps = np.isnan(x.values) if isinstance(x, Matrix) else missing(x)
    return truth_values(gaps.astype(float), x)


def ifelse(context: Context, test: Value, yes: Value, no: Value) -> Value:
    common_size(test, yes, no)
    if any(isinstance(part, Matrix) for part in (test, yes, no)):
        raise GlmpyError("ifelse() takes vectors, not matrices.")
    truth = numbers(test)
    if isinstance(yes, Factor) or isinstance(no, Factor):
        (if_true, if_false), levels = on_shared_levels([yes, no])
        codes = np.where(truth != 0, if_true, if_false)
        return Factor(np.where(np.isnan(truth), -1, codes), levels, text=True)
    result = np.where(np.isnan(truth), np.nan, np.where(truth != 0, numbers(yes), numbers(no)))
    if isinstance(yes, Identifiers) or isinstance(no, Identifiers):
        exact = np.where(truth != 0, exact_numbers(yes), exact_numbers(no))
        return Identifiers(result, pd.array(np.where(np.isnan(truth), np.nan, exact), dtype=object))
    return Logical(result) if isinstance(yes, Logical) and isinstance(no, Logical) else result


def _refuse_options(context: Context, *options: str) -> None:
    """R's options that would otherwise be taken for one more named entry."""
    for keyword in set(context.node.keywords) & set(options):
        raise GlmpyError(f"it does not take the argument '{keyword}'.")


def _join_factors(parts: list[Value]) -> Factor:
    factors = [part for part in parts if isinstance(part, Factor) and not part.text]
    if 0 < len(factors) < len(parts):
        raise GlmpyError("R would join the factor's codes, not its labels. Use as.character() on it.")
    codes, levels = on_shared_levels(parts)
    ordered = bool(factors) and all(factor.ordered and list(factor.levels) == levels for factor in factors)
    unseen = factors[0].unseen if len(factors) == 1 else 0
    return Factor(np.concatenate(codes), levels, text=not factors, ordered=ordered, unseen=unseen)


def c(context: Context, *entries: Value | None, **named: Value) -> Value:
    _refuse_options(context, "recursive", "use.names")
    parts = [entry for entry in entries if entry is not None]
    kinds = {type(part) for part in parts}
    if Factor in kinds:
        return _join_factors(parts)
    times = [part for part in parts if isinstance(part, Time)]
    if kinds == {Time}:
        seconds, clocks = zip(*((time.seconds, time.clock) for time in times))
        return replace(times[0], seconds=np.concatenate(seconds), clock=np.concatenate(clocks))
    values = np.concatenate([np.empty(0), *(numbers(part).ravel() for part in parts)])
    if Identifiers in kinds:
        return Identifiers(values, pd.array(np.concatenate(list(map(exact_numbers, parts))), dtype=object))
    return Logical(values) if kinds == {Logical} else values


def cbind(context: Context, *parts: Value, **named: Value) -> Matrix:
    _refuse_options(context, "deparse.level")
    if not parts:
        raise GlmpyError("cbind() needs at least one column.")
    rows = common_size(*parts)
    columns: list[Floats] = []
    names: list[str] = []
    for part, keyword, node in zip(parts, context.node.keywords, context.node.args):
        values = np.atleast_2d(numbers(part))
        columns += list(np.broadcast_to(values, (len(values), rows)))
        if isinstance(part, Matrix):
            names += part.names or [""] * len(values)
        else:
            names.append(keyword or (node.name if node.kind == "name" else ""))
    return Matrix(np.array(columns), tuple(names) if any(names) else ())


def _seq_of_length(start: float | None, end: float | None, step: float | None, length: float) -> Floats:
    if start is not None and end is not None:
        if step is not None:
            raise GlmpyError("give only three of from, to, by and length.out.")
        step = (end - start) / max(length - 1, 1)
    if step is None:
        step = 1.0
    if start is None:
        start = 1.0 if end is None else end - step * (length - 1)
    return sequence(start, step, length)


def seq(
    context: Context,
    from_: float | None = None,
    to: float | None = None,
    by: float | None = None,
    length_out: float | None = None,
) -> Floats:
    if length_out is not None:
        return _seq_of_length(from_, to, by, np.ceil(length_out))
    start = 1.0 if from_ is None else from_
    end = 1.0 if to is None else to
    if to is None and by is None:  # seq(n) counts to n
        start, end = end, start
    if start == end:
        return np.array([start])
    step = np.sign(end - start) if by is None else by
    steps = np.divide(end - start, step)
    values = sequence(start, step, steps + 1 + STEP_ROUNDING if steps >= 0 else -1)
    return values.clip(min(start, end), max(start, end))


def seq_len(context: Context, length_out: int) -> Floats:
    return sequence(1, 1, length_out)


def rep(context: Context, x: Value, times: Floats | None = None, length_out: int | None = None, each: int = 1) -> Value:
    repeats = np.ones(1) if times is None or length_out is not None else times
    if max(size(x) * each * repeats.max(initial=0), length_out or 0) > MAX_SEQUENCE:
        raise GlmpyError(f"a sequence must have from 0 to {MAX_SEQUENCE:,} values.")
    rows = np.arange(size(x)).repeat(each)
    if length_out is not None:
        return take(x, np.resize(rows, length_out))
    return take(x, np.tile(rows, int(repeats[0])) if len(repeats) == 1 else rows.repeat(repeats.astype(int)))


def paste(context: Context, *parts: Value, sep: str = " ") -> Factor:
    if not parts:
        raise GlmpyError("paste() needs at least one argument.")
    codes = np.zeros(common_size(*parts), dtype=np.int64)
    pieces: list[tuple[str, ...]] = [()]
    for part in parts:
        text = as_text(part)
        words = [MISSING_LEVEL, *text.levels]  # as in R, a missing value is pasted as NA
        codes, pairs = pd.factorize(codes * len(words) + text.codes + 1)
        pieces = [(*pieces[pair // len(words)], words[pair % len(words)]) for pair in pairs.tolist()]
    joined = [sep.join(piece) for piece in pieces]
    levels = list(dict.fromkeys(joined))
    return Factor(Factor(codes, joined).codes_in(levels), levels, text=True)


def paste0(context: Context, *parts: Value) -> Factor:
    return paste(context, *parts, sep="")


RESERVED = {
    "I": identity,
    "offset": offset,
    "as.matrix": as_plain,
    "as.vector": as_plain,
    "as.numeric": as_numeric,
    "as.double": as_numeric,
    "as.integer": as_integer,
    "as.logical": as_logical,
    "as.character": as_character,
    "is.na": is_na,
    "ifelse": ifelse,
    "c": c,
    "cbind": cbind,
    "seq": seq,
    "rep": rep,
}
FUNCTIONS = {"paste": paste, "paste0": paste0, "seq_len": seq_len, "unclass": unclass}

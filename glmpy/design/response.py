"""The response, weights and offset of a frame, checked against the family."""

from collections.abc import Callable

import numpy as np

from glmpy.arrays import Array, Mask
from glmpy.design.frame import Frame, Spec
from glmpy.design.variables import Variable
from glmpy.engine.matrix import DesignMatrix
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.families.family import Family
from glmpy.formula.labels import label, read_number


def check_response(response: Variable, family: Family) -> None:
    """Refuse a response of a kind that the family cannot model."""
    name, levels = response.label, response.levels
    if response.kind in ("text", "factor"):
        if not family.is_binomial:
            odd = [level for level in levels if np.isnan(read_number(level))] or levels
            advice = 'For two classes, use glm() with family="binomial".' if len(levels) == 2 else "Make it numeric."
            raise GlmpyError(f"The response {name} is text or a factor, with values such as {listing(odd)}. {advice}")
        if len(levels) != 2:
            raise GlmpyError(
                f"A binomial response needs two classes, but {name} has {len(levels)} in the fitted rows: "
                f'{listing(levels)}. Choose the success, as in I({name} == "{levels[-1]}"), or use subset=.'
            )
    elif len(response.names) > 1 + family.is_binomial:
        raise GlmpyError(
            f"The response {name} has {len(response.names)} columns. Fit one response at a time; "
            'cbind(successes, failures) needs family="binomial".'
        )


def offset_of(spec: Spec, frame: Frame) -> Array | None:
    """The sum of the offsets."""
    vectors = [frame.vector(node, "offset") for node in spec.offsets]
    return sum(vectors[1:], vectors[0]) if vectors else None


def _refuse(frame: Frame, values: Array, wrong: Callable[[Array], Mask], message: str, ok: Array | None = None) -> None:
    """Raise ``message`` with the first wrong value among the rows in use whose weight ``ok`` is not zero."""
    ends = np.array([np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)])
    if len(values) and wrong(ends).any():
        found = wrong(values) if ok is None else wrong(values) & (ok != 0)
        rows = np.flatnonzero(found) if frame.rows is None else frame.rows[found[frame.rows]]
        if len(rows):
            raise GlmpyError(message.replace("{}", f"{label(values[rows[0]])} in row '{frame.labels(rows[:1])[0]}'"))


def whole_block(X: DesignMatrix, spec: Spec, frame: Frame, response: Variable, family: Family) -> Block:
    """All the frame's rows as one block."""
    name, trials = response.label, None
    w = spec.weights and frame.vector(spec.weights, "weights")
    if w is not None:
        _refuse(frame, w, lambda x: x < 0, "weights cannot be negative, but one is {}. Correct it.")
    columns = response.encode(frame.values[name], frame.rows)
    y = columns.astype(float) if response.levels else columns[0]
    if len(response.names) == 2:
        for counts in columns:
            _refuse(
                frame, counts, lambda x: x < 0, f"{name} has a negative count: {{}}. Use cbind(successes, failures)."
            )
        trials = y + columns[1]
        y, w = (np.divide(y, trials, out=np.zeros(len(y)), where=trials > 0), trials if w is None else w * trials)
    elif family.variance.high == 1:
        advice = f"Recode it, as in I({name} == 2) or factor({name}), or use cbind(successes, failures)."
        message = f"The response {name} must lie between 0 and 1 for {family.name}, but is {{}}. {advice}"
        _refuse(frame, y, lambda x: (x < 0) | (x > 1), message, w)
    elif family.variance.order == 1 or (family.name == "quasi" and family.variance.order == 2):
        message = f"The response {name} cannot be negative for {family.name}, but is {{}}. Choose another family."
        _refuse(frame, y, lambda x: x < 0, message, w)
    elif family.variance.order:
        message = f"The response {name} must be positive for {family.name}, but is {{}}. Choose another family."
        _refuse(frame, y, lambda x: x <= 0, message, w)
    return Block(X, y, w, offset_of(spec, frame), trials)


def fractional(family: Family, block: Block) -> int:
    """How many counts or successes are not whole numbers."""
    if family.name == "binomial":
        trials = block.w if block.trials is None else block.trials
        if trials is None:
            return 0 if block.floor is None else int((np.abs(block.y - np.rint(block.y)) > 1e-3).sum())
        counts, slack = block.y * trials, 1e-3
        if block.trials is not None:
            counts = np.concatenate([counts, trials])
    else:
        counts, slack = block.y, 1e-7
    return int(np.count_nonzero(np.abs(counts - np.rint(counts)) > slack))

"""Refusals that several verbs share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmpy.design.model import LocalSample
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.fit import Fit


def check_fit(fit: Any, verb: str) -> None:
    """Refuse anything but a fit."""
    if not isinstance(fit, Fit):
        raise GlmpyError(
            f"{verb} needs a fit from lm, glm or glm_nb, not a {type(fit).__name__}. Give other arguments by name."
        )


def check_classical(fit: Fit, verb: str) -> None:
    """Refuse a fit to which the theory of maximum likelihood does not apply."""
    check_fit(fit, verb)
    if fit.call.penalty is not None:
        raise GlmpyError(
            f"{verb} has no meaning for a penalised fit, whose estimates are shrunk on purpose. "
            "Refit without the penalty or prior, or compare models with cv_glm."
        )
    if fit.solution.method == "firth":
        raise GlmpyError(f"{verb} has no meaning for Firth's penalised fit. Use confint, or refit without it.")
    check_finished(fit, verb)


def check_finished(fit: Fit, verb: str) -> None:
    """Refuse a fit that stopped short. One that is separated has gone as far as any can."""
    check_fit(fit, verb)
    if not (fit.converged or fit.solution.separation is not None or fit.theta_unbounded):
        raise GlmpyError(f"{verb} needs a fit that converged, and this one stopped short. Raise maxit.")


def _fingerprint(block: Block) -> np.ndarray:
    w = block.weights()
    return np.array([w.sum(), w @ w, w @ block.y, w @ block.y**2])


def _same_labels(a: Fit, b: Fit) -> bool:
    if not (isinstance(a.sample, LocalSample) and isinstance(b.sample, LocalSample)):
        return True
    first, second = a.sample.frame, b.sample.frame
    if first.size != second.size:
        return True  # other tables, whose labels need not correspond
    rows = [np.arange(frame.size) if frame.rows is None else np.sort(frame.rows) for frame in (first, second)]
    return np.array_equal(rows[0], rows[1]) or set(first.labels(rows[0])) == set(second.labels(rows[1]))


def check_comparable(fits: Sequence[Fit], responses: bool = True) -> None:
    """Refuse fits of different rows and, if asked, of different responses or weights."""
    first = fits[0]
    sizes = [fit.encoding.size for fit in fits]
    if len(set(sizes)) > 1 or not all(_same_labels(first, fit) for fit in fits[1:]):
        omitted = [fit.encoding.omitted for fit in fits]
        cause = "missing values dropped rows from them" if any(omitted) else "their data or subsets differ"
        raise GlmpyError(
            f"The fits use different rows ({', '.join(map(str, sizes))}), since {cause}. "
            "Fit them all to the same rows, for example to data.dropna(subset=[...])."
        )
    if responses:
        prints = np.array([fit.problem.rows.reduce(_fingerprint) for fit in fits])
        slack = 1e-9 * (np.abs(prints[0]) + np.array([0, 0, np.sqrt(prints[0, 0] * prints[0, 3]), 0]))
        if (np.abs(prints - prints[0]) > slack).any():
            names = listing(dict.fromkeys(fit.encoding.response.label for fit in fits))
            raise GlmpyError(f"The fits differ in their rows, weights or response ({names}). Make those the same.")

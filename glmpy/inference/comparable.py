"""Whether several fits are of the same rows, so that they can be compared."""

from collections.abc import Sequence

import numpy as np

from glmpy.arrays import Floats
from glmpy.design.sample import LocalSample
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Fit

SUM_ROUNDING = 1e-9  # sums over the same rows in another order agree to this share


def _have_same_labels(first: Fit, second: Fit) -> bool:
    if not (isinstance(first.sample, LocalSample) and isinstance(second.sample, LocalSample)):
        return True
    frames = first.sample.frame, second.sample.frame
    if frames[0].size != frames[1].size:
        return True  # other tables, whose labels need not correspond
    rows = [np.arange(frame.size) if frame.rows is None else np.sort(frame.rows) for frame in frames]
    return np.array_equal(rows[0], rows[1]) or set(first.sample.labels) == set(second.sample.labels)


def check_same_rows(fits: Sequence[Fit]) -> None:
    """Refuse fits of different rows."""
    sizes = [fit.sample.size for fit in fits]
    if len(set(sizes)) == 1 and all(_have_same_labels(fits[0], fit) for fit in fits[1:]):
        return
    has_omitted = any(fit.encoding.counts.omitted for fit in fits)
    cause = "missing values dropped rows from them" if has_omitted else "their data or subsets differ"
    raise GlmpyError(
        f"The fits use different rows ({', '.join(map(str, sizes))}), since {cause}. "
        "Fit them all to the same rows, for example to data.dropna(subset=[...])."
    )


def _have_same_sums(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> bool:
    sizes, totals = first
    other_sizes, other_totals = second
    if totals.shape != other_totals.shape or not np.allclose(sizes, other_sizes, rtol=SUM_ROUNDING, atol=0):
        return False
    largest_total = np.sqrt(sizes[0] * sizes[2])
    return np.allclose(np.sort(totals), np.sort(other_totals), rtol=0, atol=SUM_ROUNDING * largest_total)


def check_same_response(fits: Sequence[Fit]) -> None:
    """Refuse fits of different rows, responses or weights."""
    check_same_rows(fits)
    first, *others = (fit.sample.response_sums() for fit in fits)
    if not all(_have_same_sums(first, other) for other in others):
        names = listing(dict.fromkeys(fit.encoding.response.label for fit in fits))
        raise GlmpyError(f"The fits differ in their rows, weights or response ({names}). Make those the same.")


def check_same_likelihood(fits: Sequence[Fit]) -> None:
    """Refuse criteria that are not on one scale."""
    if len({fit.likelihood_kind for fit in fits}) > 1:
        raise GlmpyError(
            "A REML criterion can be compared only with that of a REML fit with the same fixed effects. "
            "Fit them with REML=False, or use anova, which does that."
        )

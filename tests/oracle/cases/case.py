"""A pair of R and Python that must agree, and ways to make many."""

from typing import NamedTuple


class Case(NamedTuple):
    r: str
    python: str
    rtol: float = 1e-6


def design_cases(formulas):
    for right in formulas:
        yield Case(
            f"model.matrix(lm(y ~ {right}, d))[c(1, 3, 4), , drop = FALSE]",
            f'model_matrix(lm("y ~ {right}", d)).iloc[[0, 2, 3]]',
        )


def after(models, verbs, text=False, rtol=1e-6):
    for r_fit, python_fit in models:
        for r, python in verbs:
            yield Case(
                f"fit <- {r_fit}; " + (f"TEXT(print({r}))" if text else r), f"fit = {python_fit}; {python}", rtol
            )


def seeded(r, python, rtol=1e-6):
    """The next uniform number shows that both used as much of the stream."""
    return Case(f"set.seed(7); unname(c({r}, runif(1)))", f"set_seed(7); [*np.ravel({python}), *runif(1)]", rtol)


def trace(r, python):
    return Case(f"TEXT(invisible({r}))", f"printed(lambda: {python})")

"""What a fit says when it is not at a finite optimum."""

from glmpy.fit.estimates import Estimates

MOST_NAMED = 10  # coefficients that a message about separation lists


def stopping_message(iterations: int, advice: str) -> str:
    """For a solver that stopped short."""
    return (
        f"The fit did not converge: it stopped short of the optimum after {iterations} iteration(s), "
        f"so it has no valid standard errors. {advice}"
    )


def separation_message(estimates: Estimates, cause: str, ways_out: str) -> str:
    """For estimates that run off."""
    running = estimates.runs_off.nonzero()[0]
    ends = [f"{estimates.names[j]} to {'+' if estimates.runs_off[j] > 0 else '-'}Inf" for j in running[:MOST_NAMED]]
    others = f" and {len(running) - MOST_NAMED} more" if len(running) > MOST_NAMED else ""
    return (
        f"{cause}: the likelihood keeps rising as these coefficients run off: {', '.join(ends)}{others}. "
        f"They have no finite estimate, standard error or p-value, but predictions still work. {ways_out}"
    )

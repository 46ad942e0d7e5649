"""Intervals for all the parameters of a mixed model: by profile likelihood, by Wald's method, or by the bootstrap."""

import math
from dataclasses import replace

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.design.sample import Resample
from glmpy.engine.rows import LocalRows
from glmpy.engine.threads import serial_blas
from glmpy.errors import ConvergenceWarning, GlmpyError, warn
from glmpy.inference.simulation import drawn_responses
from glmpy.models.mixed.fit import MixedFit, with_effects
from glmpy.progress import progress
from glmpy.selection.bootstrap_intervals import percentiles
from glmpy.solvers.mixed.profiles import Parameter, profile_limits
from glmpy.tails import critical_value

VALUES_AT_ONCE = 10**7  # of simulated responses


def parameters_of(fit: MixedFit) -> list[Parameter]:
    """In lme4's order: each term's deviations and correlations, sigma, and the fixed effects that are not aliased."""
    parameters = []
    for term, own in enumerate(fit.components):
        parameters += [Parameter("sd", term, (j,)) for j in range(len(own.names))]
        parameters += [Parameter("cor", term, pair) for pair in own.pairs]
    if fit.sigma is not None:
        parameters.append(Parameter("sigma"))
    return [*parameters, *(Parameter("fixed", 0, (int(j),)) for j in np.flatnonzero(~fit.estimates.aliased))]


def names_of(fit: MixedFit, *, numbered: bool) -> list[str]:
    """Their names: ``.sig01`` and so on, or such as ``sd_Days|Subject``."""
    names = []
    for place, (kind, term, columns) in enumerate(parameters_of(fit)):
        if kind == "fixed":
            names.append(fit.estimates.names[columns[0]])
        elif kind == "sigma":
            names.append(".sigma" if numbered else "sigma")
        else:
            effects = ".".join(fit.components[term].names[j] for j in reversed(columns))
            group = fit.design.groupings[fit.design.factors[term]].label
            names.append(f".sig{place + 1:02}" if numbered else f"{kind}_{effects}|{group}")
    return names


def values_of(fit: MixedFit) -> Floats:
    """Their estimates."""
    of_terms = [[*own.deviations, *(own.correlations[pair] for pair in own.pairs)] for own in fit.components]
    return np.concatenate([*of_terms, [] if fit.sigma is None else [fit.sigma], fit.coef[~fit.estimates.aliased]])


def by_wald(fit: MixedFit, chosen: Positions, level: float) -> Floats:
    """Only the fixed effects have such intervals."""
    estimates = fit.estimates
    limits = np.full((len(parameters_of(fit)), 2), np.nan)
    limits[len(limits) - fit.rank :] = estimates.wald_limits(estimates.errors(), level, math.inf)[~estimates.aliased]
    return limits[chosen]


def by_profile(fit: MixedFit, chosen: Positions, level: float) -> Floats:
    """As in lme4, of the likelihood itself, even after REML."""
    if fit.estimates.runs_off.any():
        raise GlmpyError('The data are separated, so there is no profile. Use drop1, or method="Wald" for the others.')
    solution = fit.by_likelihood.solution
    parameters = parameters_of(fit)
    limits = []
    with progress("Profiling", len(chosen)) as advance, serial_blas, np.errstate(all="ignore"):
        for place in chosen:
            limits.append(profile_limits(solution, parameters[place], critical_value(level)))
            advance(1)
    return np.reshape(limits, (-1, 2))


def _refitted(fit: MixedFit, rows: LocalRows, y: Floats) -> Floats:
    encoding = fit.encoding
    blocks = LocalRows(encoding.rule.finish(block._replace(y=own * 1.0)) for block, own in rows.beside(y))
    counts = encoding.counts._replace(weightless=0)
    refit = fit.refit(Resample(replace(encoding, effects=None, counts=counts), {}, set(), blocks))
    assert isinstance(refit, MixedFit)
    return values_of(refit) if refit.converged else np.full(len(values_of(fit)), np.nan)


def by_bootstrap(fit: MixedFit, chosen: Positions, level: float, nsim: int) -> Floats:
    """Percentiles of the estimates from responses that are drawn from the fit, each with new random effects."""
    rows = with_effects(fit.local('method="boot"'), None).weighted_rows
    assert isinstance(rows, LocalRows)
    at_once = max(VALUES_AT_ONCE // fit.sample.size, 1)
    found = []
    with progress("Bootstrap", nsim) as advance:
        for first in range(0, nsim, at_once):
            for y in drawn_responses(fit, min(at_once, nsim - first))[0]:
                found.append(_refitted(fit, rows, y))
                advance(1)
    failed = sum(np.isnan(values).all() for values in found)
    if failed:
        warn(f"{failed} of {nsim} simulated responses have no finite optimum, and are left out.", ConvergenceWarning)
    shares = np.array([1 - level, 1 + level]) / 2
    known = [own[~np.isnan(own)] for own in np.array(found).T[chosen]]
    return np.reshape([percentiles(own, shares) if len(own) else [np.nan] * 2 for own in known], (-1, 2))

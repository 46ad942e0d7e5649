"""The tables of tests of a mixed model, as lme4, lmerTest and car make them."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Literal

import numpy as np

from glmpy.arrays import Floats
from glmpy.design.coding import FactorCoding, cell_coding
from glmpy.design.schema import CodedTerm, Schema
from glmpy.engine.systems import weighted_triangle
from glmpy.engine.triangle import qr, require_finite
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import wald_statistic
from glmpy.fit.records import Columns, Statistics, Submodels
from glmpy.inference.analysis import AnalysisOfDeviance, falls
from glmpy.printing.layout import wrap_code
from glmpy.printing.tables import AnovaTable
from glmpy.solvers.mixed.satterthwaite import Satterthwaite
from glmpy.tails import chi_squared_p, f_test

NO_F_TEST = 'A mixed model has no such test here. Use test="Chisq" or, for lmer, anova(fit, ddf="Satterthwaite").'


class MixedTables(AnalysisOfDeviance):
    """Single terms are judged by refits under maximum likelihood, and `Anova` by Wald's tests."""

    def single_terms(self, models: Submodels, scores: Statistics, test: str, scale: float, k: float) -> Columns:
        if test not in ("none", "Chisq") or scale:
            raise GlmpyError(NO_F_TEST)
        columns = super().single_terms(models, scores, test, scale, k)
        names = {"Df": "npar", "AIC": "AIC", "LRT": "LRT", "Pr(>Chi)": "Pr(Chi)"}
        return {new: columns[old] for old, new in names.items() if old in columns}

    def likelihood_ratio_columns(self, ratio: Floats, dispersion: float) -> Columns:
        return {"LRT": ratio}

    def term_test(self, wanted: str | None) -> tuple[str, bool]:
        if wanted not in (None, "Chisq", "Wald"):
            raise GlmpyError(NO_F_TEST)
        return "Wald", True

    def each_term(self, labels: list[str], changes: Floats, df: Floats, test: str, kind: str) -> AnovaTable:
        heading = f"{self.title} (Type {kind} Wald chisquare tests)\n\n{self.response}"
        return AnovaTable.of({"Chisq": changes, "Df": df, "Pr(>Chisq)": chi_squared_p(changes, df)}, labels, heading)


def likelihood_ratio_table(fits: Mapping[str, Fit], notes: Sequence[str]) -> AnovaTable:
    """Several fits by name, from the smallest up."""
    names = sorted(fits, key=lambda name: fits[name].parameter_count)
    ordered = [fits[name] for name in names]
    counts, likelihoods = np.array([[fit.parameter_count, fit.log_likelihood] for fit in ordered]).T
    ratio = np.maximum(falls(-2 * likelihoods), 0)
    df = -falls(counts)
    columns = {
        "npar": counts,
        "AIC": np.array([fit.criterion(2) for fit in ordered]),
        "BIC": np.array([fit.criterion(math.log(fit.nobs)) for fit in ordered]),
        "logLik": likelihoods,
        "-2*log(L)": -2 * likelihoods,
    }
    columns |= {"Chisq": ratio, "Df": df, "Pr(>Chisq)": chi_squared_p(ratio, df)}
    data = [f"Data: {ordered[0].call.data_name}"] if ordered[0].call.data_name else []
    heading = "\n".join([*data, "Models:", *(f"{name}: {wrap_code(fits[name].formula, 500)}" for name in names)])
    return AnovaTable.of(columns, names, heading, notes)


def _estimated_columns(fit: Fit) -> dict[CodedTerm, list[int]]:
    """Those of each term that has any, as places among the columns that are not aliased."""
    is_kept = ~fit.estimates.aliased
    places = np.cumsum(is_kept) - 1
    found = {term: [int(places[j]) for j in span if is_kept[j]] for term, span in fit.schema.spans.items()}
    return {term: own for term, own in found.items() if own}


def sequential_table(fit: Fit) -> AnovaTable:
    """The terms added in order, with the variances held at their estimates."""
    estimates = fit.estimates
    is_kept = ~estimates.aliased
    effects = qr(np.linalg.inv(estimates.root[is_kept])) @ estimates.values[is_kept]
    terms = {":".join(term.labels): own for term, own in _estimated_columns(fit).items() if term.labels}
    df = np.array([len(own) for own in terms.values()], dtype=float)
    squares = np.array([effects[own] @ effects[own] for own in terms.values()])
    columns = {"npar": df, "Sum Sq": squares, "Mean Sq": squares / df, "F value": squares / df / estimates.dispersion}
    return AnovaTable.of(columns, list(terms), "Analysis of Variance Table")


def _contains(schema: Schema, larger: CodedTerm, term: CodedTerm) -> bool:
    """As in SAS: whether a term is another one crossed with factors."""
    added = set(larger.labels) - set(term.labels)
    return set(term.labels) < set(larger.labels) and all(schema.variables[label].levels for label in added)


def _averaged(schema: Schema, larger: CodedTerm, term: CodedTerm) -> Floats:
    """What a containing term's coefficients add to a term's, on average over the levels of its other factors."""

    def coding(label: str, within: CodedTerm) -> Floats:
        variable = schema.variables[label]
        contrast = None if label in within.in_full else variable.contrast
        return cell_coding((FactorCoding(len(variable.levels), contrast),), dense=True).T

    def share(label: str) -> Floats:
        if not schema.variables[label].levels:
            return np.eye(len(schema.variables[label].names))
        theirs = coding(label, larger)
        if label not in term.labels:
            return theirs.mean(axis=0, keepdims=True)
        own = coding(label, term)
        return np.linalg.pinv(own if label in term.in_full else own - own.mean(axis=0)) @ theirs

    return reduce(np.kron, map(share, reversed(larger.labels)))


def _hypotheses(fit: Fit, kind: int) -> dict[str, Floats]:
    """For each term, the contrasts of the coefficients that a test of type 1, 2 or 3 is about."""
    schema = fit.schema
    columns = _estimated_columns(fit)
    is_kept = ~fit.estimates.aliased
    if kind == 3 and not is_kept.all():
        aliased = listing(fit.estimates.names[~is_kept])
        raise GlmpyError(f"Type III tests are not defined with aliased coefficients: {aliased}. Use type=2.")
    root = require_finite(weighted_triangle(fit.sample.weighted_rows, lambda block: 1.0)).root()[:, is_kept]
    hypotheses: dict[str, Floats] = {}
    for term, own in columns.items():
        above = [other for other in columns if _contains(schema, other, term)]
        contrasts = np.eye(fit.rank)[own]
        if kind == 3:
            for other in above:
                contrasts[:, columns[other]] = _averaged(schema, other, term)
        elif kind == 1 or above:
            later = list(range(own[-1] + 1, fit.rank)) if kind == 1 else [j for other in above for j in columns[other]]
            order = [*(j for j in range(fit.rank) if j not in own and j not in later), *own, *later]
            rows = qr(root[:, order])[[order.index(j) for j in own]][:, np.argsort(order)]
            contrasts = rows / rows[:, own].diagonal()[:, None]
        if term.labels:
            hypotheses[":".join(term.labels)] = contrasts
    return hypotheses


def satterthwaite_table(fit: Fit, df_of: Satterthwaite, kind: Literal[1, 2, 3]) -> AnovaTable:
    """An F test of each term."""
    estimates = fit.estimates
    hypotheses = _hypotheses(fit, kind)
    rows = []
    for of_kept in hypotheses.values():
        contrasts = of_kept @ np.eye(len(estimates.values))[~estimates.aliased]
        image = contrasts @ df_of.root
        rows.append([wald_statistic(contrasts @ estimates.values, image @ image.T), len(image), df_of.joint(contrasts)])
    wald, df, error_df = np.reshape(rows, (-1, 3)).T
    statistic, p = f_test(wald, df, 1.0, error_df)
    columns = {"Sum Sq": wald * estimates.dispersion, "Mean Sq": statistic * estimates.dispersion}
    columns |= {"NumDF": df, "DenDF": error_df, "F value": statistic, "Pr(>F)": p}
    heading = f"Type {'I' * kind} Analysis of Variance Table with Satterthwaite's method"
    return AnovaTable.of(columns, list(hypotheses), heading)

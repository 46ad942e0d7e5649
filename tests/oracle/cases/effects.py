"""Hypotheses, marginal means and average effects, against car, lmtest, emmeans and marginaleffects."""

from tests.oracle.cases.case import Case, after

_TIGHT = "control = list(epsilon = 1e-13)"
LINEAR = ("lm(y ~ x + z + g * h, d)", "lm('y ~ x + z + g * h', d)")
LOGISTIC = (f"glm(b ~ x + z + g + h, binomial, d, {_TIGHT})", "glm('b ~ x + z + g + h', d, 'binomial')")
RATES = (
    f"glm(n ~ x + z + g + h + offset(log(m)), poisson, d, {_TIGHT})",
    "glm('n ~ x + z + g + h + offset(log(m))', d, 'poisson')",
)
LOGGED = ("lm(log(w) ~ x + z + g + h, d)", "lm('log(w) ~ x + z + g + h', d)")
ROOTED = ("lm(sqrt(w) ~ x + z + g + h, d)", "lm('sqrt(w) ~ x + z + g + h', d)")
EMPTY_CELL = (
    "lm(y ~ g * o, d, subset = g != 'east' | o != 'mid')",
    "lm('y ~ g * o', d[(d.g != 'east') | (d.o != 'mid')])",
)
_CURVE = "b ~ ns(z, knots = 0, Boundary.knots = c(-2, 2)) + x * g + I(x^2) + l"  # marginaleffects moves unstated knots
CURVED = (f"glm({_CURVE}, binomial, d, {_TIGHT})", f"glm('{_CURVE}', d, 'binomial')")
CLASSES = ("nnet::multinom(g ~ x + h, d, reltol = 1e-16, maxit = 5000, trace = FALSE)", "multinom('g ~ x + h', d)")

HYPOTHESES = [
    ("car::linearHypothesis(fit, 'geast = gnorth')", "linearHypothesis(fit, 'geast = gnorth')"),
    ("car::linearHypothesis(fit, c('2*x - z = 1', 'geast'))", "linearHypothesis(fit, ['2*x - z = 1', 'geast'])"),
    (
        "car::linearHypothesis(fit, '(Intercept) + x = 0', vcov. = vcovHC(fit), test = 'F')",
        "linearHypothesis(fit, '(Intercept) + x = 0', vcov='HC3', test='F')",
    ),
    ("car::deltaMethod(fit, 'exp(x - z)', level = 0.9)", "deltaMethod(fit, 'exp(x - z)', level=0.9)"),
    ("lrtest(fit, . ~ . - z)", "lrtest(fit, '. ~ . - z')"),
    ("waldtest(fit, . ~ . - z - x, vcov = vcovHC)", "waldtest(fit, '. ~ . - z - x', vcov='HC3')"),
    ("waldtest(fit, 'z', test = 'Chisq')", "waldtest(fit, 'z', test='Chisq')"),
]
MEANS = [
    ("emmeans(fit, ~ g)", "emmeans(fit, '~ g')"),
    ("emmeans(fit, ~ g | h, type = 'response')", "emmeans(fit, '~ g | h', type='response')"),
    ("emmeans(fit, ~ h * x, at = list(x = c(0, 1)))", "emmeans(fit, '~ h * x', at={'x': [0, 1]})"),
    ("emmeans(fit, ~ h, weights = 'proportional')", "emmeans(fit, '~ h', weights='proportional')"),
    ("emmeans(fit, ~ h, vcov. = vcovCL(fit, ~ firm))", "emmeans(fit, '~ h', vcov='~ firm')"),
    ("pairs(emmeans(fit, ~ g | h))", "pairs(emmeans(fit, '~ g | h'))"),
    ("confint(pairs(emmeans(fit, ~ g), adjust = 'holm'))", "confint(pairs(emmeans(fit, '~ g'), adjust='holm'))"),
    ("pairs(emmeans(fit, ~ g), adjust = 'scheffe')", "pairs(emmeans(fit, '~ g'), adjust='scheffe')"),
    ("contrast(emmeans(fit, ~ g), 'poly')", "contrast(emmeans(fit, '~ g'), 'poly')"),
    ("contrast(emmeans(fit, ~ g))", "contrast(emmeans(fit, '~ g'))"),
    (
        "contrast(emmeans(fit, ~ g), 'trt.vs.ctrl', ref = 2, adjust = 'bonferroni')",
        "contrast(emmeans(fit, '~ g'), 'trt.vs.ctrl', ref=2, adjust='bonferroni')",
    ),
    (
        "contrast(emmeans(fit, ~ g), list(own = c(1, -0.5, -0.5)))",
        "contrast(emmeans(fit, '~ g'), {'own': [1, -0.5, -0.5]})",
    ),
]
RATIOS = [
    (
        "pairs(emmeans(fit, ~ g, type = 'response'), reverse = TRUE, infer = TRUE)",
        "pairs(emmeans(fit, '~ g', type='response'), reverse=True, infer=True)",
    )
]
AVERAGES = [
    ("avg_predictions(fit, by = 'g')", "avg_predictions(fit, by='g')"),
    ("avg_predictions(fit, variables = list(x = c(-1, 2)))", "avg_predictions(fit, variables={'x': [-1, 2]})"),
    ("avg_comparisons(fit)", "avg_comparisons(fit)"),
    ("avg_comparisons(fit, variables = 'x', vcov = 'HC1')", "avg_comparisons(fit, variables='x', vcov='HC1')"),
    (
        "avg_comparisons(fit, variables = list(x = 'sd', z = 'iqr', g = 'sequential'))",
        "avg_comparisons(fit, variables={'x': 'sd', 'z': 'iqr', 'g': 'sequential'})",
    ),
    (
        "avg_comparisons(fit, variables = 'g', comparison = 'lnratioavg')",
        "avg_comparisons(fit, variables='g', comparison='lnratio')",
    ),
    ("avg_slopes(fit, variables = 'x', by = 'g')", "avg_slopes(fit, variables='x', by='g')"),
    ("avg_slopes(fit, newdata = d[1:20, ])", "avg_slopes(fit, newdata=d[:20])"),
]


def _with_emmeans(verbs):
    return [(f"with(asNamespace('emmeans'), {r})", python) for r, python in verbs]


def _estimates(verbs):
    return [
        (f"a <- marginaleffects::{r}; cbind(a$estimate, a$std.error)", f"{python}[['estimate', 'std_error']]")
        for r, python in verbs
    ]


CASES = [
    *after([LINEAR, LOGISTIC], HYPOTHESES, text=True),
    *after([LINEAR], [("car::Anova(fit, vcov. = vcovHC(fit))", "Anova(fit, vcov='HC3')")], text=True),
    *after([LOGISTIC, RATES, LOGGED, ROOTED], _with_emmeans(MEANS[:2]), text=True),
    *after([LOGISTIC, LOGGED], _with_emmeans(MEANS[2:]), text=True),
    *after([LOGISTIC, RATES, LOGGED], _with_emmeans(RATIOS), text=True),
    *after(
        [EMPTY_CELL],
        _with_emmeans([("pairs(emmeans(fit, ~ g | o))", "pairs(emmeans(fit, '~ g | o'))")]),
        text=True,
    ),
    *after([CURVED, LOGISTIC], _estimates(AVERAGES), rtol=2e-4),  # marginaleffects' errors are by finite differences
    *after(
        [CURVED],
        [(f"marginaleffects::{r}$contrast", f"{python}['contrast']") for r, python in AVERAGES[2:6]],
    ),
    *after([RATES], _estimates([*AVERAGES[:2], *AVERAGES[3:7]]), rtol=2e-4),
    *after([CLASSES], _estimates([("avg_slopes(fit)", "avg_slopes(fit)")]), rtol=1e-3),
    Case(
        f"a <- summary(emmeans::emmeans({CLASSES[0]}, ~ g | h)); cbind(a$prob, a$SE)",
        f"emmeans({CLASSES[1]}, '~ g | h')[['prob', 'SE']]",
        2e-4,
    ),
]

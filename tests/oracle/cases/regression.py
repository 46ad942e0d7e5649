"""Linear and generalised linear models, with their verbs."""

import random

from tests.oracle.cases.case import Case, after, design_cases, seeded, trace

LINEAR = [
    ("lm(y ~ x + z + g, d)", 'lm("y ~ x + z + g", d)'),
    ("lm(y ~ x * g + gap + o, d, weights = w)", 'lm("y ~ x * g + gap + o", d, weights="w")'),
    (
        "lm(log(y) ~ poly(x, 2) + h + offset(z / 9), d, subset = k > 1)",
        'lm("log(y) ~ poly(x, 2) + h + offset(z / 9)", d, subset="k > 1")',
    ),
    (
        "lm(y ~ g * h + x, d, contrasts = list(g = 'contr.sum', h = 'contr.helmert'))",
        'lm("y ~ g * h + x", d, contrasts={"g": "contr.sum", "h": "contr.helmert"})',
    ),
]
GENERALISED = [
    ("glm(b ~ x + z + g, binomial, d)", 'glm("b ~ x + z + g", d, "binomial")'),
    (
        "glm(cbind(r, m - r) ~ x + g, binomial('probit'), d, weights = k)",
        'glm("cbind(r, m - r) ~ x + g", d, binomial("probit"), weights="k")',
    ),
    ("glm(n ~ x * h + gap, poisson, d, offset = log(w))", 'glm("n ~ x * h + gap", d, poisson, offset="log(w)")'),
    ("glm(y ~ x + z + o, Gamma, d)", 'glm("y ~ x + z + o", d, Gamma)'),
    ("glm(c ~ x + g, quasipoisson, d)", 'glm("c ~ x + g", d, quasipoisson)'),
    ("glm(y ~ x + g, gaussian, d, weights = w)", 'glm("y ~ x + g", d, weights="w")'),
]
FAMILIES = [
    *[("b", f"binomial('{link}')") for link in ("cloglog", "cauchit")],
    *[("n", f"poisson('{link}')") for link in ("identity", "sqrt")],
    *[
        ("y", f"{family}('{link}')")
        for family in ("gaussian", "Gamma", "inverse.gaussian")
        for link in ("log", "inverse", "identity")
    ],
    ("y", "inverse.gaussian()"),
    ("r / m", "quasibinomial()"),
    ("r / m", "quasi('logit', 'mu(1-mu)')"),
    ("n", "quasi(power(1/3), 'mu')"),
    ("y", "quasi('log', 'mu^2')"),
    ("y", "quasi('log', 'mu^3')"),
    ("c", "negative.binomial(2)"),
]
ODD = [
    *[
        (f"lm({f}, d)", f'lm("{f}", d)')
        for f in [
            "y ~ 1",
            "y ~ 0",
            "y ~ 0 + g",
            "y ~ x + I(2 * x) + z",
            "I(y * 1e-7) ~ I(x * 1e6) + z",
            "I(y * 1e9) ~ x + z",
            "y ~ s * g",
            "y ~ day",
        ]
    ],
    ("lm(y ~ x, d[1:5, ])", 'lm("y ~ x", d[:5].reset_index(drop=True))'),
    ("lm(y ~ x, d[1:2, ])", 'lm("y ~ x", d[:2])'),
    ("lm(y ~ x, d, weights = k - 1)", 'lm("y ~ x", d, weights="k - 1")'),
    ("lm(y ~ gap, d[1:8, ])", 'lm("y ~ gap", d[:8])'),
    (
        "lm(y ~ relevel(factor(g, levels = c('north', 'west', 'east')), ref = 'east') + x, d)",
        """lm("y ~ relevel(factor(g, levels = c('north', 'west', 'east')), ref = 'east') + x", d)""",
    ),
    *[
        (f"glm({f}, poisson, d)", f'glm("{f}", d, "poisson")')
        for f in ["n ~ 0 + x", "n ~ 0 + offset(log(x))", "y ~ x", "n ~ x + z + I(x - z)"]
    ],
    ("glm(h ~ x, binomial, transform(d, h = factor(h)))", 'glm("h ~ x", d, "binomial")'),
    ("glm(r / m ~ x, binomial, d, weights = m)", 'glm("r / m ~ x", d, "binomial", weights="m")'),
    (
        "glm(b ~ x, binomial, d, start = c(1, 0), epsilon = 1e-12)",
        'glm("b ~ x", d, "binomial", start=[1, 0], epsilon=1e-12)',
    ),
    ("glm.nb(c ~ x + g, d)", 'glm_nb("c ~ x + g", d)'),
    (
        "glm.nb(breaks ~ wool * tension, warpbreaks, link = sqrt)",
        'glm_nb("breaks ~ wool * tension", dataset("warpbreaks"), link="sqrt")',
    ),
]
NEW = "d[c(5, 2, 17), ]", "d.loc[[5, 2, 17]]"
TEXTS = [("fit", "fit"), ("summary(fit)", "summary(fit)")]
TABLES = [
    ("summary(fit), digits = 6", "summary(fit, digits=6)"),
    ("anova(fit)", "anova(fit)"),
    ("drop1(fit, test = 'F')", "drop1(fit, test='F')"),
    ("drop1(fit, test = 'Chisq', k = 3)", "drop1(fit, test='Chi', k=3)"),
    ("add1(fit, ~ .^2 + l, test = 'F')", "add1(fit, '~ .^2 + l', test='F')"),
    ("add1(fit, ~ . + l + s, test = 'Chisq')", "add1(fit, '~ . + l + s', test='Chisq')"),
    (
        "anova(fit, update(fit, ~ . + l), update(fit, ~ . + l + s))",
        "anova(fit, update(fit, '~ . + l'), update(fit, '~ . + l + s'))",
    ),
    ("car::Anova(fit)", "Anova(fit)"),
    ("car::Anova(fit, type = 3)", "Anova(fit, type='III')"),
    ("coeftest(fit, vcovHC, type = 'HC2')", "coeftest(fit, vcovHC, type='HC2')"),
]
GLM_TABLES = [
    ("anova(fit, test = 'Rao')", "anova(fit, test='Rao')"),
    ("anova(fit, test = 'Cp')", "anova(fit, test='Cp')"),
    ("anova(fit, update(fit, ~ . + l), test = 'Rao')", "anova(fit, update(fit, '~ . + l'), test='Rao')"),
    ("drop1(fit, test = 'Rao')", "drop1(fit, test='Rao')"),
    ("car::Anova(fit, test.statistic = 'F')", "Anova(fit, test_statistic='F')"),
    ("car::Anova(fit, test.statistic = 'Wald')", "Anova(fit, test='Wald')"),
    ("car::Anova(fit, type = 3, test.statistic = 'Wald')", "Anova(fit, 3, 'Wald')"),
    ("summary(fit, dispersion = 2)", "summary(fit, dispersion=2)"),
]
NUMBERS = [
    ("vcov(fit)", "vcov(fit)"),
    ("c(AIC(fit), BIC(fit), extractAIC(fit), sigma(fit))", "[AIC(fit), BIC(fit), *extractAIC(fit), sigma(fit)]"),
    *[
        (f"head(residuals(fit, '{kind}'))", f"residuals(fit, '{kind}').head(6)")
        for kind in ("deviance", "pearson", "working", "response", "partial")
    ],
    *[
        (f"head({verb}(fit))", f"{verb.replace('.', '_')}(fit).head(6)")
        for verb in ("hatvalues", "rstandard", "rstudent", "cooks.distance", "dffits", "dfbetas")
    ],
    ("car::vif(fit)", "vif(fit)"),
    (
        f"predict(fit, {NEW[0]}, type = 'response', se.fit = TRUE)$se.fit",
        f"predict(fit, {NEW[1]}, 'resp', se_fit=True)['se_fit']",
    ),
    ("head(predict(fit, type = 'terms'))", "predict(fit, type='terms').head(6)"),
    ("attr(predict(fit, type = 'terms'), 'constant')", "predict(fit, type='terms').attrs['constant']"),
    (
        "head(predict(fit, type = 'terms', se.fit = TRUE)$se.fit)",
        "predict(fit, type='terms', se_fit=True)['se_fit'].head(6)",
    ),
    ("confint.default(fit, level = 0.999)", "confint_default(fit, level=0.999)"),
    *[(f"vcovHC(fit, type = '{kind}')", f"vcovHC(fit, '{kind}')") for kind in ("HC0", "HC1", "HC3")],
    ("vcovCL(fit, cluster = d[names(fitted(fit)), 'firm'])", "vcovCL(fit, '~ firm')"),
    (
        "vcovCL(fit, cluster = d[names(fitted(fit)), c('firm', 'k')], type = 'HC1')",
        "vcovCL(fit, d[['firm', 'k']], 'HC1')",
    ),
    (
        "unname(as.matrix(broom::tidy(fit, exponentiate = inherits(fit, 'glm'))[-1]))",
        "tidy(fit, exponentiate=fit.call.startswith('glm')).iloc[:, 1:]",
    ),
    ("g <- broom::glance(fit); setNames(unlist(g), chartr('.', '_', names(g)))", "glance(fit).iloc[0]"),
    (
        "a <- as.data.frame(broom::augment(fit)); a <- head(a[c('.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid')]); `dimnames<-`(as.matrix(a), list(NULL, chartr('.', '_', names(a))))",
        "augment(fit).iloc[:6, -6:]",
    ),
]
FORMULAS = [
    "I(-x^2 + 2^-1 * z %% 1 - k %/% 2) + I(x %in% 1:3 | !l & z >= 0)",
    "`my var`:g + log(a.b, base = 3) + exp(-x) + stats::poly(z, 2)",
    "d$x + d[['z']] + d[, 'w'] + d[, 4] + as.matrix(d[, c('m', 'r')])",
    "cbind(x, z^2, third = w) + pmin(x, 3, w) + pmax(gap, 0, na.rm = TRUE)",
    "factor(k, levels = 4:1, labels = c('d', 'c', 'b', 'a')) + factor(l, labels = 'L') + as.character(b)",
    "ordered(g, levels = c('east', 'north', 'west')) + I(o > 'low') + as.integer(o) + as.numeric(factor(s))",
    "interaction(g, h) + interaction(l, k > 2, sep = '_')",
    "relevel(g, 2) + relevel(factor(s), ref = 'fig') + relevel(factor(k), '3')",
    "C(g, sum) + C(factor(k), contr.treatment, base = 2) + C(o, treatment)",
    "C(g, contr.SAS) + C(o, contr.poly, 1) + C(factor(k), contr.treatment(4, base = 3))",
    "C(factor(k), cbind(a = c(1, -1, 0, 0))) + C(g, helmert):x + x",
    "cut(x, quantile(x), include.lowest = TRUE) + cut(z, c(-Inf, 0, Inf), labels = c('neg', 'pos'))",
    "cut(x * 1000, 4) + cut(z, c(-Inf, 0, 1, Inf), right = FALSE) + cut(w, seq(0, 3, by = 1), labels = FALSE)",
    "cut(x, seq(1, 6, length.out = 4), ordered_result = TRUE, dig.lab = 2)",
    "poly(x, 5) + poly(z, w, degree = 2, raw = TRUE)",
    "poly(x, z, w, degree = 2)",
    "bs(x, df = 6, degree = 2) + bs(z, knots = 0, Boundary.knots = c(-1, 1))",
    "0 + bs(x, df = 5, intercept = TRUE) + ns(z, knots = c(-0.5, 0.5), Boundary.knots = c(-1, 1))",
    "ns(x, 4):h + ns(z) + bs(pmax(z, 0), df = 5)",
    "scale(x) + scale(z, center = FALSE) + scale(w, 1, 2) + scale(cbind(m, r))",
    "I((x - mean(x)) / sd(x)) + I(z > median(z)) + I(w / max(w) - min(x)) + I(gap - mean(gap, na.rm = TRUE))",
    "ifelse(is.na(gap), 0, gap) + is.na(gap) + ifelse(x > 4, 'far', ifelse(x > 2, 'Mid', 'close'))",
    "round(x / 2, 1) + signif(w * x, 2) + floor(x) + ceiling(z) + trunc(z * 3) + round(k / 2)",
    "sin(2 * pi * x) + atan(z) + log1p(n) + abs(z) + lgamma(x) + sqrt(w) + tanh(z)",
    "I(day - as.Date('2024-03-01')) + I(day > '2024-06-01') + I(x - x[1])",
    "(g + h + x)^2 - g:x + poly(z, 2):g:poly(w, 2)",
    "g/h/x + l %in% o - 1",
    "x:g + z:g:h + 0",
    "I(s %in% c('fig', '9')) + I(g != 'west') + I(k == '2') + factor(x > 3)",
]


def random_formula(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice(["x", "z", "g", "h", "o", "l", "log(w)", "poly(a.b, 2)"])
    left, right = random_formula(rng, depth - 1), random_formula(rng, depth - 1)
    form = rng.choice(["{} + {}", "{} + {}", "{} * {}", "{}:{}", "{} / {}", "{} - {}", "{} %in% {}", "({} + {})^2"])
    return rng.choice(["{}", "({})"]).format(form.format(left, right))


_rng = random.Random(1)
_BOOT = "set.seed(7); b <- boot(d, function(d, i) coef(glm(n ~ x, poisson, d[i, ])), 300)"
CASES = [
    *after(LINEAR + GENERALISED + ODD, TEXTS, text=True),
    *after(
        [(f"glm({y} ~ x + h, {f}, d)", f'glm("{y} ~ x + h", d, {f.replace("e.", "e_")})') for y, f in FAMILIES],
        TEXTS[1:],
        text=True,
    ),
    *after(LINEAR + GENERALISED, TABLES, text=True),
    *after(GENERALISED, GLM_TABLES, text=True),
    # Not with an offset, with which R's add1 gives a wrong statistic.
    *after(GENERALISED[:2], [("add1(fit, ~ . + l, test = 'Rao')", "add1(fit, '~ . + l', test='Rao')")], text=True),
    *after(LINEAR[1:3] + GENERALISED[1:4], NUMBERS),
    *after(GENERALISED, [("confint(fit)", "confint(fit)")], rtol=5e-3),
    *after(
        LINEAR,
        [
            (
                f"predict(fit, {NEW[0]}, interval = 'pred', weights = 2)",
                f"predict(fit, {NEW[1]}, interval='pred', weights=2)",
            )
        ],
    ),
    *design_cases(FORMULAS + [_rng.choice(["", "0 + "]) + random_formula(_rng) + " + x" for _ in range(40)]),
    *[
        Case(
            f"predict(lm(y ~ {f}, d), data.frame(x = c(-1, 3, 9)))",
            f"predict(lm('y ~ {f}', d), {{'x': [-1, 3, 9]}}).to_numpy()",
        )
        for f in ("poly(x, 3)", "bs(x, df = 5)", "ns(x, df = 4)", "scale(x)")
    ],
    *after(
        [("glm.nb(c ~ x + g, d)", 'glm_nb("c ~ x + g", d)')],
        [
            ("drop1(fit, test = 'LRT')", "drop1(fit, test='LRT')"),
            ("anova(fit)", "anova(fit)"),
            ("confint(fit)", "confint(fit)"),
        ],
        rtol=2e-3,
    ),
    Case(
        "anova(glm.nb(c ~ x, d), glm.nb(c ~ x + g, d))[2, c(2, 3, 4, 6, 7, 8)]",
        "anova(glm_nb('c ~ x', d), glm_nb('c ~ x + g', d)).iloc[1, [1, 2, 3, 5, 6, 7]].tolist()",
        1e-5,
    ),
    *[
        Case(
            f"f <- logistf::logistf({f}, d, weights = {w}, control = logistf::logistf.control(xconv = 1e-10, gconv = 1e-10)); unname(cbind(coef(f), sqrt(diag(vcov(f))){r}))",
            f"f = glm('{f}', d, 'binomial', weights='{w}', method='firth'); np.c_[f.coef, f.se{r}]",
            1e-4,
        )
        # On the separated data logistf's profile stops at a local optimum, so its limits are left out.
        for f, w, r in (("b ~ x + g", "k", ", confint(f)"), ("I(1 * (x > 3)) ~ x + z", "k^0", ""))
    ],
    Case("c(pROC::auc(d$b, round(d$x)))", "roc(d.b, d.x.round()).auc"),
    trace("step(lm(mpg ~ ., mtcars))", "step(lm('mpg ~ .', dataset('mtcars')))"),
    trace(
        "step(glm(b ~ 1, binomial, d), ~ (x + z + g + h)^2)", "step(glm('b ~ 1', d, 'binomial'), '~ (x + z + g + h)^2')"
    ),
    trace(
        "step(lm(y ~ x, d), list(lower = ~ x, upper = ~ x * g * z + l), direction = 'forward', k = 1)",
        "step(lm('y ~ x', d), {'lower': '~ x', 'upper': '~ x * g * z + l'}, direction='forward', k=1)",
    ),
    trace(
        "step(lm(y ~ x + I(2 * x) + z + l + h, d), direction = 'both', test = 'F')",
        "step(lm('y ~ x + I(2 * x) + z + l + h', d), direction='both', test='F')",
    ),
    trace(
        "step(glm(y ~ x * h + l + s, Gamma('log'), d, weights = w))",
        "step(glm('y ~ x * h + l + s', d, Gamma('log'), weights='w'))",
    ),
    trace("step(lm(y ~ x + z + l + h, d), scale = 1)", "step(lm('y ~ x + z + l + h', d), scale=1)"),
    trace("step(glm.nb(c ~ x + z + l, d))", "step(glm_nb('c ~ x + z + l', d))"),
    Case(
        "unname(as.matrix(step(lm(mpg ~ ., mtcars), trace = 0)$anova[4:6]))",
        "step(lm('mpg ~ .', dataset('mtcars')), trace=0).path.iloc[:, 3:]",
    ),
    seeded("runif(4, c(0, 2), 2), rnorm(4, 1:2, c(0, 3))", "[*runif(4, [0, 2], 2), *rnorm(4, [1, 2], [0, 3])]", 1e-11),
    seeded(
        "rbinom(40, c(0, 1, 9, 50), c(0.1, 0.5, 0.9, 0.03, 1)), rbinom(9, 59, 0.5)",
        "[*rbinom(40, [0, 1, 9, 50], [0.1, 0.5, 0.9, 0.03, 1]), *rbinom(9, 59, 0.5)]",
    ),
    *[
        seeded(f"tail(sample({n}, {k}), 9) - 1", f"sample({n}, {k})[-9:]", 1e-11)
        for n, k in ((1, 1), (2, 2), (64, 64), (1000, 999), (70000, 70000), (20000000, 30000), (2**33, 3))
    ],
    *[
        seeded(f"tail(sample({n}, 70000, TRUE), 9) - 1", f"sample({n}, 70000, True)[-9:]", 1e-11)
        for n in (1, 6, 32768, 32769, 2**32 + 5)
    ],
    *[
        seeded(f"sample({len(p)}, {k}, {str(again).upper()}, c{p}) - 1", f"sample({len(p)}, {k}, {again}, {p})")
        for p in ((1, 1), (1, 2, 1, 2, 2, 0, 1), (0.2, 0.3, 0.5), (3, 3, 3, 3, 3, 3))
        for k, again in ((20, True), (2, False))
    ],
    *[
        seeded(
            f"cv.glm(d, glm({f}, {family}, d){k})$delta",
            f"cv_glm(d, glm('{f}', d, '{family}'){k.replace(' = ', '=')}).delta",
        )
        for f, family in (("y ~ x + g", "gaussian"), ("b ~ poly(x, 2) + z", "binomial"), ("n ~ ns(x, 3)", "poisson"))
        for k in ("", ", K = 5", ", K = 20")
    ],
    seeded("cv.glm(d, glm(y ~ x, data = d, weights = w))$delta", "cv_glm(d, lm('y ~ x', d, weights='w')).delta"),
    Case(f"{_BOOT}; head(b$t)", "set_seed(7); boot(glm('n ~ x', d, 'poisson'), R=300).t.head(6)"),
    Case(
        "set.seed(7); TEXT(print(boot(d$x, function(x, i) c(mean(x[i]), sd(x[i])), 50)))",
        "set_seed(7); boot(d.x, lambda x, i: [x.iloc[i].mean(), x.iloc[i].std()], 50)",
    ),
    Case(
        f"{_BOOT}; ci <- boot.ci(b, 0.9, c('norm', 'basic', 'perc', 'bca'), index = 2); c(ci$normal[2:3], ci$basic[4:5], ci$percent[4:5], ci$bca[4:5])",
        "set_seed(7); boot_ci(boot(glm('n ~ x', d, 'poisson'), R=300), 0.9, index='x')",
    ),
    *[
        Case(f"{f}({x}{more}, lower.tail = {tail.upper()})", f"{f}({x}{more}, lower_tail={tail})", 1e-9)
        for name, more in (("norm", ", 1, 2"), ("t", ", 7"), ("chisq", ", 3"), ("f", ", 3, 9"), ("logis", ""))
        for f, x in (("p" + name, 14), ("q" + name, 1e-9))
        for tail in ("True", "False")
    ],
]

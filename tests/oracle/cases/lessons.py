"""The lines of a lesson around its fits: printed results, tables, tests and distributions."""

import re

from tests.oracle.cases.case import Case, after, seeded


def in_python(r):
    """R's line by the porting rules, for those that need nothing else."""
    python = re.sub(r"\b([a-z]+)\.(?=[a-z]+ ?[(=])", r"\1_", r).replace("d$", "d.")
    return (
        re.sub(r"\bc\(([^()]*)\)", r"[\1]", python)
        .replace("TRUE", "True")
        .replace("FALSE", "False")
        .replace("lambda =", "lambda_ =")
    )


def text(r, python=None, setup=("", "")):
    return Case(f"{setup[0]}TEXT(print({r}))", setup[1] + (python or in_python(r)))


def numbers(r, python=None, rtol=1e-8):
    return Case(f"unname({r})", f"np.asarray({python or in_python(r)})", rtol)


COLUMNS = "x <- d$x; z <- d$z; k <- d$k; g <- d$g; h <- d$h; ", "x, z, k, g, h = d.x, d.z, d.k, d.g, d.h; "
RANKS = (
    "a <- sin(1:{0}); b <- a + cos(1:{0} * 3) * 2; ",
    "a = np.sin(np.arange(1, {0} + 1)); b = a + np.cos(np.arange(1, {0} + 1) * 3) * 2; ",
)
FITS = [
    ("lm(y ~ x + g, d)", "lm('y ~ x + g', d)"),
    ("lm(mpg ~ wt + I(wt^2) + hp, mtcars)", "lm('mpg ~ wt + I(wt^2) + hp', dataset('mtcars'))"),
]
LONG = ("lm(Ozone ~ Wind + Temp, airquality)", "lm('Ozone ~ Wind + Temp', dataset('airquality'))")
GLMS = [
    ("glm(b ~ x + h, binomial, d)", "glm('b ~ x + h', d, 'binomial')"),
    ("glm(r / m ~ x, binomial, d, weights = m)", "glm('r / m ~ x', d, 'binomial', weights='m')"),
]
AOVS = [
    (f"aov({f}, d)", f"aov('{f}', d)")
    for f in (
        "y ~ g * h",
        "y ~ o",
        "gap ~ h + g + I(h == 'u')".replace("'", '"'),
        "y ~ 0 + g",
        "y ~ 1",
        "I(y * 1e4) ~ x + s",
    )
]
TABLES = ["~ g", "~ k + g", "n ~ s + h", "w ~ g + h + o", "~ h + l + b + g", "~ h + firm", "gap ~ g + h"]
LAWS = {
    "norm": "1, 2", "t": "4", "chisq": "3, 2", "f": "3, Inf", "binom": "12, 0.3", "pois": "2.5", "nbinom": "2.5, mu = 3", "exp": "3",
    "gamma": "2, scale = 3", "beta": "2, 0.5", "unif": "-1, 4", "lnorm": "1, 0.5", "logis": "1, 2",
}  # fmt: skip
_BOOT = (
    "set.seed(7); b <- boot(d$x * {0}, function(x, i) mean(x[i]), {1}); ",
    "set_seed(7); b = boot(d.x * {0}, lambda x, i: x.iloc[i].mean(), {1}); ",
)

CASES = [
    *after(FITS + GLMS[:1], [(verb, verb) for verb in ("coef(fit)", "vcov(fit)", "coef(summary(fit))")], text=True),
    *after(
        FITS,
        [
            ("exp(confint(fit))", "np.exp(confint(fit))"),
            ("coef(summary(fit))[, 4]", "summary(fit).coefficients.iloc[:, 3]"),
        ],
        text=True,
    ),
    *after(FITS + GLMS[:1], [("summary(fit, correlation = TRUE)", "summary(fit, corr=True)")], text=True),
    *after(
        FITS[:1] + GLMS[:1],
        [
            ("summary(fit)$df", "summary(fit).df"),
            ("head(predict(fit, type = 'terms', terms = 'x'))", "predict(fit, type='terms', terms='x').head(6)"),
            (
                "coef(lm(abs(resid(fit)) ~ fitted(fit) + fit$res, weights = 1 / fit$fitted))",
                "coef(lm('abs(resid(fit)) ~ fitted(fit) + fit$res', weights='1 / fit$fitted'))",
            ),
        ],
    ),
    *after(
        GLMS[:1],
        [
            (
                "predict(fit, d[1:3, ], se = TRUE, dispersion = 2)$se.fit",
                "predict(fit, new=d[:3], se=True, disp=2).se_fit",
            )
        ],
    ),
    *after(
        [*FITS[:1], ("lm(y ~ x, d, weights = w)", "lm('y ~ x', d, weights='w')"), *GLMS],
        [("head(simulate(fit, 2, seed = 3))", "simulate(fit, 2, seed=3).head(6)")],
    ),
    *after(
        [("glm(k ~ x, poisson, d)", "glm('k ~ x', d, 'poisson')")],
        [("head(simulate(fit, 2, seed = 3))", "simulate(fit, 2, seed=3).head(6)")],
    ),
    *after(
        [*FITS, LONG],
        [
            ("bptest(fit)", "bptest(fit)"),
            ("bptest(fit, studentize = FALSE)", "bptest(fit, studentize=False)"),
            *[
                (f"dwtest(fit, alternative = '{side}')", f"dwtest(fit, alternative='{side}')")
                for side in ("greater", "two.sided", "less")
            ],
        ],
        text=True,
    ),
    text("bptest(y ~ x, ~ z + g, data = d)", "bptest('y ~ x', '~ z + g', data=d)"),
    text(
        "dwtest(y ~ x + z, order.by = ~ w, data = d, exact = FALSE)", "dwtest('y ~ x + z', '~ w', data=d, exact=False)"
    ),
    numbers(
        "dwtest(lm(Employed ~ Armed.Forces, longley))$p.value",
        "dwtest('Employed ~ Armed.Forces', dataset('longley')).p_value",
        1e-5,
    ),
    *[
        numbers(f"boxcox({f}, data = d, plotit = FALSE)$y", f"boxcox('{f}', d, plotit=False).y")
        for f in ("y ~ x + g", "y ~ 0 + g")
    ],
    *after(AOVS, [("fit", "fit"), ("summary(fit)", "summary(fit)")], text=True),
    *after(
        AOVS[:1],
        [
            (f"TukeyHSD(fit, ordered = {o.upper()})[['{t}']]", f"TukeyHSD(fit, ordered={o})['{t}']")
            for t in ("g", "h", "g:h")
            for o in ("True", "False")
        ],
        rtol=1e-5,
    ),
    text(
        "TukeyHSD(aov(breaks ~ wool + tension, warpbreaks), conf.level = 0.9)",
        "TukeyHSD(aov('breaks ~ wool + tension', dataset('warpbreaks')), conf_level=0.9)",
    ),
    text("summary(d)"),
    text(
        "summary(transform(d[2:6], s = factor(d$firm), t = 1e6 * d$x, u = d$z / 1e5))",
        "summary(d.iloc[:, 1:6].assign(s=d.firm.astype('category'), t=1e6 * d.x, u=d.z / 1e5))",
    ),
    *[text(f"summary({name})", f"summary(dataset('{name}'))") for name in ("airquality", "esoph", "mtcars", "longley")],
    *[text(f"summary(d${name})") for name in ("x", "gap", "g", "l", "s", "n")],
    *[text(f"xtabs({f}, d)", f"xtabs('{f}', d)") for f in TABLES],
    *[
        text(f"{r}(xtabs({f}, d){more})", f"{in_python(r + '(')}xtabs('{f}', d){in_python(more)})")
        for f in ("~ g + h", "w ~ g + h + l")
        for r, more in (
            ("prop.table", ""),
            ("prop.table", ", 2"),
            ("prop.table", ", c(1, 2)"),
            ("addmargins", ""),
            ("addmargins", ", 1"),
        )
    ],
    Case(
        "coef(glm(Freq ~ k + g * h, poisson, as.data.frame(xtabs(~ k + g + h, d))))",
        "coef(glm('Freq ~ k + g * h', xtabs('~ k + g + h', d).as_data_frame(), 'poisson'))",
    ),
    *[
        text(line, setup=COLUMNS)
        for line in [
            "t.test(x, mu = 3, alternative = 'g')",
            "t.test(x, z, conf.level = 0.99)",
            "t.test(x, z, paired = TRUE, mu = 2.5)",
            "t.test(x, k, var.equal = TRUE, alternative = 'less')",
            "cor.test(x, z, alternative = 'greater')",
            "cor.test(x, k, method = 'kendall')",
            "cor.test(x, k, method = 'spearman', exact = FALSE, continuity = TRUE)",
            "cor.test(z, k, method = 'k', exact = FALSE, continuity = TRUE, alternative = 'l')",
            "chisq.test(g, h)",
            "chisq.test(k, g)",
            "fisher.test(k, g)",
            "shapiro.test(z)",
        ]
    ],
    *[
        text(f"cor.test(a, b, method = '{method}', alternative = '{side}')", setup=[own.format(n) for own in RANKS])
        for n in (7, 9, 10, 60)
        for method in ("kendall", "spearman")
        for side in ("two.sided", "less")
    ],
    text("t.test(gap ~ h, d, subset = k > 1)", "t_test('gap ~ h', data=d, subset='k > 1')"),
    text("cor.test(~ x + gap, d)", "cor_test('~ x + gap', d)"),
    text("chisq.test(n, p = c(2, 1, 1), rescale.p = TRUE)", setup=("n <- c(30, 12, 21); ", "n = [30, 12, 21]; ")),
    Case("chisq.test(c(30, 12, 21))$stdres", "chisq_test([30, 12, 21]).stdres"),
    numbers("fisher.test(xtabs(~ s + k, d))$p.value", "fisher_test(xtabs('~ s + k', d)).p_value"),
    *[
        numbers(
            f"with(fisher.test(matrix(c{cells}, 2, byrow = TRUE), or = {odds}, alternative = '{side}'), c(p.value, estimate, conf.int))",
            f"[(f := fisher_test(np.reshape({cells}, (2, 2)), or_={odds}, alternative='{side}')).p_value, f.estimate, *f.conf_int]",
            5e-3,  # R solves for the odds ratio and its limits only roughly
        )
        for cells in ((12, 5, 7, 9), (6, 0, 2, 5))
        for side, odds in (("two.sided", 1), ("less", 1), ("two.sided", 2))
    ],
    *[
        numbers(f"p.adjust(c(0.04, 0.001, 0.03, 0.2, 0.011, 0.03), '{method}'{n})")
        for method in ("holm", "hochberg", "hommel", "BH", "BY")
        for n in ("", ", 9")
    ],
    *[
        numbers(f"{kind}{name}({at}, {more})", in_python(f"{kind}{name}({at}, {more})").replace("Inf", "np.inf"))
        for name, parameters in LAWS.items()
        for kind, at, more in (
            ("d", "c(0.5, 1, 3)" if name in ("beta", "unif") else "c(0, 1, 3)", parameters),
            ("p", "c(0.5, 3)", f"{parameters}, lower = FALSE"),
            ("q", "c(0, 0.2, 0.99)", parameters),
        )
    ],
    numbers("qbinom(pbinom(0:12, 12, 0.3), 12, 0.3)", "qbinom(pbinom(np.arange(13), 12, 0.3), 12, 0.3)"),
    *[
        seeded(f"tail({r}, 9)", f"{in_python(r)}[-9:]", 1e-11)
        for r in ("rexp(70001, c(1, 3))", "rpois(500, c(0, 0.2, 9.9))", "rlnorm(9, 1, 2)", "rlogis(9, 1, c(2, 0))")
    ],
    *[
        seeded(
            f"t(mvrnorm(5, 1:3, diag(3) + outer(1:3, 1:3) + diag(1:3), empirical = {e.upper()}))",
            f"mvrnorm(5, [1, 2, 3], np.diag([2, 3, 4]) + np.outer([1, 2, 3], [1, 2, 3]), empirical={e})",
        )
        for e in ("False", "True")
    ],
    *[text(line) for line in ("contrasts(d$g)", "contr.sum(4)", "contr.helmert(3)", "contr.treatment(3, base = 2)")],
    Case("contr.poly(5, scores = c(1, 2, 4, 8, 9))", "contr_poly(5, scores=[1, 2, 4, 8, 9])"),
    Case(
        "head(model.matrix(gap ~ g * x + o, d[d$g != 'east', ]))",
        "model_matrix('gap ~ g * x + o', d[d.g != 'east']).head(6)",
    ),
    Case("attr(model.matrix(~ 0 + g * x, d), 'assign')", "model_matrix('~ 0 + g * x', d).attrs['assign']"),
    Case(
        "set.seed(7); train <- sample(48, 30); coef(lm(y ~ x, d, subset = -train))",
        "set_seed(7); train = sample(48, 30); coef(lm('y ~ x', d, subset=-train))",
    ),
    *[
        text(f"boot.ci(b, {more})", f"boot_ci(b, {in_python(more)})", [own.format(scale, R) for own in _BOOT])
        for scale, R, more in (
            (1, 500, "type = c('norm', 'basic', 'perc', 'bca')"),
            (0.01, 100, "0.9, c('bca', 'norm')"),
            (1e4, 30, "type = 'perc'"),
        )
    ],
]

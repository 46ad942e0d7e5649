"""R's less usual arguments, and the functions that people use inside formulas."""

from tests.oracle.cases.case import Case, after, design_cases

FORMULAS = [
    "rank(x) + cumsum(z) + seq_along(x) + rank(k, ties.method = 'min')",
    "ave(x, g) + ave(z, g, h, FUN = median) + I(x / IQR(x)) + I(z - mean(z, trim = 0.2))",
    "paste(g, h) + reorder(s, x) + unclass(o)",
    "polym(x, z, degree = 2) + rowMeans(cbind(m, r)) + complete.cases(gap)",
    "addNA(cut(gap, 2)) + factor(ifelse(x > 4, NA, h), exclude = NULL)",
    "c(10, 20, 50)[g] + c(u = 1, v = 5)[h]",
    "C(factor(k), contr.treatment(4)) + C(g, contr.SAS(3)) + C(o, contr.treatment, 1)",
    "C(g, contr.sdif(c('west', 'east', 'north')))",
]
FITS = [
    ("lm(y ~ x + g, d)", 'lm("y ~ x + g", d)'),
    ("glm(n ~ x + h, poisson, d)", 'glm("n ~ x + h", d, "poisson")'),
]
_FIRTH = "f <- logistf::logistf(b ~ x + g, d, control = logistf::logistf.control(xconv = 1e-10, gconv = 1e-10))"

CASES = [
    *design_cases(FORMULAS),
    Case(
        "coef(lm(diff(y) ~ diff(x) + head(z, -1) + tail(w, -1), d))",
        "coef(lm('diff(y) ~ diff(x) + head(z, -1) + tail(w, -1)', d))",
    ),
    Case("coef(lm(y ~ x, d, subset = -which(x > 5)))", "coef(lm('y ~ x', d, subset='-which(x > 5)'))"),
    Case("coef(lm(y ~ x, d, subset = -c(1, 7)))", "coef(lm('y ~ x', d, subset='-c(1, 7)'))"),
    *after(FITS, [(f"vcovHC(fit, type = '{kind}')", f"vcovHC(fit, '{kind}')") for kind in ("HC4", "HC4m", "HC5")]),
    # Only without weights: with them, sandwich 3.1 transposes its correction.
    *after(
        FITS[:1],
        [
            (
                f"vcovCL(fit, ~ {ways}, type = '{kind}', cadjust = {adjust.upper()})",
                f"vcovCL(fit, '~ {ways}', '{kind}', {adjust})",
            )
            for ways in ("firm", "firm + k")
            for kind in ("HC2", "HC3")
            for adjust in ("True", "False")
        ],
    ),
    *after(FITS, [("vcovCL(fit, ~ s + k, fix = TRUE)", "vcovCL(fit, '~ s + k', fix=True)")]),
    Case(
        "predict(lm(y ~ x, d, weights = w), d[1:3, ], interval = 'pred', weights = ~ w)",
        "predict(lm('y ~ x', d, weights='w'), d[:3], interval='pred', weights='~ w')",
    ),
    Case(
        f"{_FIRTH}; unname(f$prob)",
        "summary(glm('b ~ x + g', d, 'binomial', method='firth')).coefficients.iloc[:, 3].to_numpy()",
        1e-5,
    ),
    Case(
        "glm.nb(c ~ x, d, init.theta = 3, control = glm.control(maxit = 50, epsilon = 1e-10))$theta",
        "glm_nb('c ~ x', d, init_theta=3, control={'maxit': 50, 'epsilon': 1e-10}).theta",
        1e-5,
    ),
    Case(
        "c(pt(1, 5, 0.7), pchisq(3, 2, 1.5), pf(2, 3, 9, 2), qt(0.2, 5, ncp = 1))",
        "[pt(1, 5, 0.7), pchisq(3, 2, 1.5), pf(2, 3, 9, 2), qt(0.2, 5, ncp=1)]",
    ),
    Case(
        "c(pnorm(-40, log.p = TRUE), qchisq(-3, 4, log.p = TRUE))",
        "[pnorm(-40, log_p=True), qchisq(-3, 4, log_p=True)]",
    ),
]

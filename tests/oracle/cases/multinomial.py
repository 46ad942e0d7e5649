"""Multinomial models. nnet stops early, so it runs at a tight tolerance, and is compared to four digits."""

from tests.oracle.cases.case import Case, after

_TIGHT = "reltol = 1e-16, maxit = 5000, Hess = TRUE, trace = FALSE"
FITS = [
    (f"nnet::multinom({formula}, d{r}, {_TIGHT})", f"multinom('{formula}', d{python})")
    for formula, r, python in [
        ("g ~ x + h", "", ""),
        ("k ~ z + l", ", weights = w", ", weights='w'"),
        ("cbind(r, rest = m - r, n) ~ z + o", "", ""),
        ("h ~ x + g", "", ""),
    ]
]
VERBS = [
    ("coef(fit)", "coef(fit)"),
    ("vcov(fit)", "vcov(fit)"),
    ("c(deviance(fit), AIC(fit), BIC(fit))", "[deviance(fit), AIC(fit), BIC(fit)]"),
    ("unname(head(fitted(fit)))", "fitted(fit).head(6).to_numpy()"),
    ("unname(head(residuals(fit)))", "residuals(fit).head(6).to_numpy()"),
    ("as.character(predict(fit))", "predict(fit).astype(str)"),
    ("unname(as.matrix(broom::tidy(fit)[3:6]))", "tidy(fit).iloc[:, 2:]"),
    (
        "unlist(anova(update(fit, ~ 1), fit)[2, c(3, 5, 6)], use.names = FALSE)",
        "anova(update(fit, '~ 1'), fit).iloc[1, [2, 4, 5]].tolist()",
    ),
]
CASES = [
    *after(FITS, VERBS, rtol=2e-4),
    *after(
        FITS[::3],
        [("summary(fit, digits = 3)", "summary(fit, digits=3)"), ("car::Anova(fit)", "Anova(fit)")],
        text=True,
    ),
    Case(f"fit <- {FITS[0][0]}; unname(confint(fit)[, , 2])", f"confint({FITS[0][1]}).to_numpy()[3:]", 2e-4),
]

"""Ordered, zero-heavy and Tweedie responses. R's optimisers run at a tight tolerance, and have about four digits."""

from tests.oracle.cases.case import Case, after

_TIGHT = "Hess = TRUE, control = list(reltol = 1e-15, maxit = 5000)"
ORDERED = [
    (
        f"polr(o ~ x + g, d, weights = k, method = '{method}', {_TIGHT})",
        f"polr('o ~ x + g', d, weights='k', method='{method}')",
    )
    for method in ("logistic", "probit", "loglog", "cloglog")
]
_COUNTS = "I(c * (k > 1))"
TWO_PARTS = [
    (
        f"pscl::{model}({_COUNTS} ~ {right}, d, {options}, reltol = 1e-15)",
        f"{model}('{_COUNTS} ~ {right}', d, {options})",
    )
    for model in ("zeroinfl", "hurdle")
    for right, options in [
        ("x + h + offset(log(m)) | z + offset(x / 5)", "dist='poisson', link='probit'"),
        ("x + offset(z / 5)", "dist='negbin'"),
        ("h - 1 | z", "dist='geometric', link='cloglog'"),
    ]
]
CASES = [
    *after(
        ORDERED,
        [
            ("coef(summary(fit))", "summary(fit).coefficients"),
            ("c(AIC(fit), BIC(fit), df.residual(fit))", "[AIC(fit), BIC(fit), df_residual(fit)]"),
            ("unname(head(fitted(fit)))", "fitted(fit).head(6).to_numpy()"),
        ],
        rtol=5e-4,
    ),
    *after(ORDERED[:1], [("confint(fit)", "confint(fit)")], rtol=2e-3),
    *after(ORDERED[:1], [("drop1(fit, test = 'Chisq')", "drop1(fit, test='Chisq')")], text=True),
    Case(  # MASS cuts the Cauchy distribution off at 100
        "fit <- ordinal::clm(o ~ x + h, data = d, link = 'cauchit'); unname(coef(summary(fit))[c(3, 4, 1, 2), 1:2])",
        "summary(polr('o ~ x + h', d, method='cauchit')).coefficients.to_numpy()[:, :2]",
        1e-4,
    ),
    *after(
        TWO_PARTS,
        [
            ("coef(fit)", "coef(fit)"),
            ("sqrt(diag(vcov(fit)))", "fit.se"),
            ("unname(head(residuals(fit)))", "residuals(fit).head(6).to_numpy()"),
            ("c(AIC(fit), BIC(logLik(fit)))", "[AIC(fit), BIC(fit)]"),
            ("unname(predict(fit, d[1:3, ], 'zero'))", "predict(fit, d[:3], 'zero').to_numpy()"),
            (
                "unname(predict(fit, d[1:3, ], 'prob', at = 0:2))",
                "predict(fit, d[:3], 'prob', at=[0, 1, 2]).to_numpy()",
            ),
        ],
        rtol=1e-3,
    ),
    *(
        Case(
            f"coef(summary(glm({response} ~ x + h, statmod::tweedie({powers}), d, weights = w)))",
            f"summary(glm('{response} ~ x + h', d, tweedie({powers}), weights='w')).coefficients",
        )
        for response, powers in [("c", "1.3, 0"), ("c", "1, 0.5"), ("y", "1.5"), ("y", "2, 0"), ("y", "2.6, 0")]
    ),
]

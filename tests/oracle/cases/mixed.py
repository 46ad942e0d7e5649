"""Mixed models. lme4's optimisers run at a tight tolerance, and have about five digits."""

from tests.oracle.cases.case import Case, after

# A response with clear group effects, as both languages can write it.
_Y, _C = "I(y + firm %% 3 + x * (firm %% 4) / 2 + m / 3)", "I(c + 2 * (firm %% 3))"
_LMER = "control = lme4::lmerControl(optimizer = 'bobyqa', optCtrl = list(rhoend = 1e-11, maxfun = 1e6))"
_GLMER = "control = lme4::glmerControl(optimizer = 'bobyqa', optCtrl = list(rhoend = 1e-10), tolPwrss = 1e-13)"


def _lmer(right, r="", python="", package="lme4"):
    return f"{package}::lmer({_Y} ~ {right}, d, {r}{_LMER})", f"lmer('{_Y} ~ {right}', d, {python})"


def _glmer(formula, family, r="", python=""):
    return f"lme4::glmer({formula}, d, {family}, {r}{_GLMER})", f"glmer('{formula}', d, {family}, {python})"


LINEAR = [
    _lmer("x + g + (x | firm)"),
    _lmer("x * h + (x || firm) + (1 | m)", "REML = FALSE, ", "REML=False"),
    _lmer("poly(x, 2) + gap + (1 | firm/h)", "weights = w, offset = z, subset = k < 4, ", "weights='w', offset='z', subset='k < 4'"),
    _lmer("x + (0 + h | firm) + (1 | m:h)"),
]  # fmt: skip
GENERALISED = [
    _glmer(f"{_C} ~ x + offset(z / 5) + (1 | firm) + (1 | m)", "poisson()"),
    _glmer("cbind(r + firm %% 3 * 3, m - r) ~ z + (1 | firm)", "binomial('probit')"),
    _glmer("cbind(r + firm %% 3 * 3, m - r) ~ z + (1 | firm)", "binomial()", "weights = k, ", "weights='k'"),
    _glmer(f"{_C} ~ x + (1 | firm)", "poisson('sqrt')"),
]
TESTED = [
    _lmer("x * g + h * g + (1 | firm)", package="lmerTest"),
    _lmer("h * g + z * h + (x | firm)", package="lmerTest"),
]
_TABLE = "unname(as.matrix(anova(fit, type = {})))", "anova(fit, ddf='Satterthwaite', type={}).to_numpy()"
CASES = [
    *after(
        LINEAR + GENERALISED,
        [
            ("coef(summary(fit))[, 1:2]", "summary(fit).coefficients.iloc[:, :2]"),
            ("c(AIC(fit), BIC(fit), df.residual(fit))", "[AIC(fit), BIC(fit), df_residual(fit)]"),
            ("as.data.frame(lme4::VarCorr(fit))$vcov", "list(VarCorr(fit)['vcov'])"),
            ("unname(unlist(as.data.frame(lme4::ranef(fit))[4:5]))", "ranef(fit).to_frame().iloc[:, 3:].to_numpy().T"),
            ("as.matrix(coef(fit)$firm)", "coef(fit)['firm']"),
            ("unname(c(resid(fit), resid(fit, 'pearson'), fitted(fit)))", "[*resid(fit), *resid(fit, 'pearson'), *fitted(fit)]"),
        ],
        rtol=1e-3,
    ),
    *after([LINEAR[0], LINEAR[1], GENERALISED[0]], [("summary(fit)", "summary(fit)"), ("fit", "fit"), ("lme4::VarCorr(fit)", "VarCorr(fit)")], text=True),
    *after(LINEAR[:1], [("anova(fit)", "anova(fit)"), ("drop1(fit, test = 'Chisq')", "drop1(fit, test='Chisq')"), ("car::Anova(fit)", "Anova(fit)")], text=True),
    *after(
        LINEAR[1:2],
        [
            ("predict(fit, d[1:4, ], re.form = ~ (1 | m))", "predict(fit, d.head(4), re_form='~ (1 | m)')"),
            ("predict(fit, transform(d[1:9, ], firm = firm + 3), allow.new.levels = TRUE)", "predict(fit, d.head(9).assign(firm=d.firm + 3), allow_new_levels=True)"),
            ("unname(as.matrix(simulate(fit, 2, seed = 3)))", "simulate(fit, 2, seed=3).to_numpy()"),
            ("unname(as.matrix(simulate(fit, 2, seed = 3, use.u = TRUE)))", "simulate(fit, 2, seed=3, use_u=True).to_numpy()"),
        ],
        rtol=1e-4,
    ),
    *after(LINEAR[:1], [("unname(as.matrix(simulate(fit, 2, seed = 3)))", "simulate(fit, 2, seed=3).to_numpy()")], rtol=1e-4),
    *after([_lmer("x + (1 | firm) + (1 | m)"), GENERALISED[1]], [("confint(fit, quiet = TRUE, signames = FALSE)", "confint(fit, signames=False)")], rtol=3e-3),
    *after(TESTED, [tuple(own.format(kind) for own in _TABLE) for kind in (1, 2, 3)], rtol=1e-3),
    *after(
        TESTED,
        [
            ("coef(summary(fit))", "summary(fit, ddf='Satterthwaite').coefficients"),
            ("unname(as.matrix(as.data.frame(emmeans::emmeans(fit, ~ g | h, lmer.df = 'satt'))[3:7]))", "emmeans(fit, '~ g | h').iloc[:, 2:].to_numpy()"),
        ],
        rtol=1e-3,
    ),
    *after([tuple(own.replace(_Y, "y") for own in TESTED[0])], [("pairs(emmeans::emmeans(fit, ~ g | h, lmer.df = 'satt'))", "pairs(emmeans(fit, '~ g | h'))")], text=True),
    Case(
        f"a <- {_lmer('x + (1 | firm)')[0]}; b <- {LINEAR[0][0]}; TEXT(print(suppressMessages(anova(b, a))))",
        f"a = {_lmer('x + (1 | firm)')[1]}; b = {LINEAR[0][1]}; anova(b, a)",
    ),
    Case(
        f"fit <- lme4::glmer({_C} ~ x + (1 | firm), d, poisson, nAGQ = 7, {_GLMER}); unname(c(coef(summary(fit))[, 1:2], fit@theta))",
        f"fit = glmer('{_C} ~ x + (1 | firm)', d, 'poisson', nAGQ=7); [*fixef(fit), *fit.se, *VarCorr(fit)['sdcor']]",
        1e-4,
    ),
]  # fmt: skip

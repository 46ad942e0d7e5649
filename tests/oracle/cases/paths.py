"""Penalised paths and best subsets. glmnet runs at a tight tolerance, on lambdas of its grid."""

from tests.oracle.cases.case import Case, after

_RIGHT = "~ x + z + w + g + h + s"
_R_X, _X = f"model.matrix({_RIGHT}, d)[, -1]", f"model_matrix('{_RIGHT}', d).iloc[:, 1:]"
_TIGHT = "control = list(thresh = 1e-18, maxit = 1e8)"
_CALLS = [
    ("d$y", "d.y"),
    ("d$y, alpha = 0.4, weights = d$k, offset = d$z / 2", "d.y, alpha=0.4, weights=d.k, offset=d.z / 2"),
    ("d$y, alpha = 0.4, intercept = FALSE", "d.y, alpha=0.4, intercept=False"),
    ("d$y, alpha = 0.7, standardize = FALSE", "d.y, alpha=0.7, standardize=False"),
    ("d$y, alpha = 0.7, standardize = FALSE, intercept = FALSE", "d.y, alpha=0.7, standardize=False, intercept=False"),
    ("d$y, alpha = 0.5, penalty.factor = c(0, Inf, 3, rep(1, ncol(x) - 3))", "d.y, alpha=0.5, penalty_factor=dict(x=0, z=np.inf, w=3)"),
    ("d$b, family = 'binomial', weights = d$k, alpha = 0.8", "d.b, family='binomial', weights=d.k, alpha=0.8"),
    ("d$b, family = 'binomial', offset = d$z / 3, intercept = FALSE", "d.b, family='binomial', offset=d.z / 3, intercept=False"),
    ("cbind(d$m - d$r, d$r), family = 'binomial'", "np.column_stack([d.m - d.r, d.r]), family='binomial'"),
    ("d$c, family = 'poisson', offset = log(d$m), alpha = 0.6", "d.c, family='poisson', offset=np.log(d.m), alpha=0.6"),
    ("d$o, family = 'multinomial', weights = d$k, alpha = 0.9", "d.o, family='multinomial', weights=d.k, alpha=0.9"),
    ("d$o, family = 'multinomial', offset = cbind(0, d$z, -d$x) / 3", "d.o, family='multinomial', offset=np.column_stack([0 * d.z, d.z, -d.x]) / 3"),
]  # fmt: skip
PATHS = [(f"glmnet::glmnet(x <- {_R_X}, {r}, {_TIGHT})", f"glmnet({_X}, {python})") for r, python in _CALLS]


def _validated(r, python, measure, folds=5):
    return Case(
        f"x <- {_R_X}; set.seed(3); cv <- glmnet::cv.glmnet(x, {r}, lambda = 0.3 * 0.6^(0:9), nfolds = {folds}, type.measure = '{measure}', {_TIGHT}); unname(c(cv$cvm, cv$cvsd, cv$lambda.min, cv$lambda.1se, cv$nzero))",
        f"set_seed(3); cv = cv_glmnet({_X}, {python}, lambda_=0.3 * 0.6 ** np.arange(10), nfolds={folds}, type_measure='{measure}'); [*cv.cvm, *cv.cvsd, cv.lambda_min, cv.lambda_1se, *cv.nzero]",
        2e-4,
    )


SUBSETS = [
    (f"leaps::regsubsets(y {_RIGHT}, d, {r})", f"regsubsets('y {_RIGHT}', d, {python})")
    for r, python in [
        ("nvmax = 6, nbest = 3", "nvmax=6, nbest=3"),
        ("weights = d$k, method = 'backward'", "weights='k', method='backward'"),
        ("intercept = FALSE, method = 'forward'", "intercept=False, method='forward'"),
        ("force.in = 3, nvmax = 4", "force_in='w', nvmax=4"),
    ]
]
CASES = [
    *after(PATHS, [("c(fit$lambda, fit$dev.ratio, fit$df)", "[*fit.lambda_, *fit.dev_ratio, *fit.df]")], rtol=1e-5),
    *after(PATHS[:-2], [("coef(fit)[, 20]", "coef(fit).iloc[:, 19]")], rtol=1e-4),
    *after(PATHS[-2:-1], [("unname(sapply(coef(fit), function(b) b[, 20]))", "coef(fit, fit.lambda_[19]).to_numpy()")], rtol=1e-4),
    *after(PATHS[:1], [("fit", "fit")], text=True),
    Case(
        f"fit <- glmnet::glmnet({_R_X}, d$b, binomial('probit'), lambda = c(0.1, 0.02), alpha = 0.5, control = list(thresh = 1e-18, epsnr = 1e-15)); coef(fit)[, 2]",
        f"coef(glmnet('b {_RIGHT}', d, binomial('probit'), lambda_=[0.02, 0.1], alpha=0.5), 0.02)",
        1e-4,
    ),
    Case(
        f"coef(glmnet::glmnet({_R_X}, d$y, gaussian(), lambda = c(1, 0.5), alpha = 0, {_TIGHT}))[, 2]",
        f"coef(glmnet('y {_RIGHT}', d, gaussian(), alpha=0), 0.5)",
        1e-4,
    ),
    *(_validated(*_CALLS[1], measure) for measure in ("mse", "mae")),
    _validated(*_CALLS[5], "default", folds=30),
    *(_validated(*_CALLS[6], measure, folds=3) for measure in ("deviance", "mse", "mae", "class", "auc")),
    *(_validated(*_CALLS[8], measure) for measure in ("deviance", "class")),
    *(_validated(*_CALLS[9], measure) for measure in ("deviance", "mse")),
    *(_validated(*_CALLS[10], measure) for measure in ("deviance", "mse", "class")),
    Case(
        f"set.seed(3); TEXT(print(glmnet::cv.glmnet({_R_X}, d$y, lambda = 0.6^(0:9), {_TIGHT})))",
        f"set_seed(3); cv_glmnet('y {_RIGHT}', d, lambda_=0.6 ** np.arange(10))",
    ),
    *after(SUBSETS, [("with(summary(fit), c(rss, rsq, adjr2, cp, bic))", "np.concatenate([getattr(summary(fit), own) for own in ('rss', 'rsq', 'adjr2', 'cp', 'bic')])"), ("coef(fit, 2)", "coef(fit, id=2)")]),
    *after(SUBSETS[:2], [("summary(fit)", "summary(fit)")], text=True),
]  # fmt: skip

"""One model of each kind, and what is asked of it before and after saving."""

import glmpy
from glmpy import Model
from tests.models.test_contract import MODELS as FITS
from tests.models.test_contract import fixed


def validated(make):
    glmpy.set_seed(1)
    return make()


MODELS = FITS | {
    "aov": lambda d: glmpy.aov("y ~ g * h", d),
    "few residuals": lambda d: glmpy.lm("y ~ x", d[:6]),
    "aliased": lambda d: glmpy.lm("y ~ x + I(2 * x) + h", d),
    "learnt": lambda d: glmpy.lm("log(y) ~ ns(x, 3) + poly(z, 2) + scale(w) + cut(k, 2) + day + o + np.log(m)", d),
    "quasi": lambda d: glmpy.glm("y ~ x + h", d, glmpy.quasi("log", "mu"), contrasts={"h": "contr.sum"}),
    "stepwise": lambda d: glmpy.step(glmpy.lm("y ~ x + z + h", d), trace=0),
    "lmer by REML": lambda d: glmpy.lmer("I(y + firm / 3) ~ x + h + (x | firm)", d),
    "glmnet": lambda d: glmpy.glmnet("y ~ x + z + h", d, nlambda=6),
    "glmnet of a matrix": lambda d: glmpy.glmnet(d[["x", "z", "w"]], d["g"], family="multinomial", nlambda=5),
    "cv_glmnet": lambda d: validated(lambda: glmpy.cv_glmnet("b ~ x + z + h", d, family="binomial", nlambda=6)),
    "cv_ridge": lambda d: validated(lambda: glmpy.cv_ridge(d, glmpy.lm("y ~ x + h", d), lambdas=[0.1, 1, 10])),
    "regsubsets": lambda d: glmpy.regsubsets("y ~ x + z + w + h", d),
}


def fit_of(model):
    return getattr(model, "fit", model)  # cv_ridge holds one


def predictions(model, rows):
    """As numbers, with errors and intervals where the model has them."""
    model = fit_of(model)
    if not isinstance(model, Model):
        return glmpy.predict(model, rows, **({"size": [1, 2]} if hasattr(model, "nbest") else {})).to_numpy()
    plain = model.predict(rows, "response").to_numpy().reshape(len(rows), -1)
    limits = model.predict(rows, "response", se_fit=True, interval="confidence", **fixed(model))
    return [[*first, *second] for first, second in zip(plain, limits.to_numpy())]


def texts(model):
    return [repr(model), str(glmpy.summary(fit_of(model)))]

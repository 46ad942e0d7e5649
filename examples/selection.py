"""Which columns matter? Best subsets, the ridge and the lasso. selection.R is the same in R, and prints the same.

The steps are those of the lab on model selection in James, Witten, Hastie and Tibshirani's An Introduction to
Statistical Learning.
"""

import numpy as np
import pandas as pd

from glmpy import coef, cv_glmnet, predict, regsubsets, rnorm, sample, set_seed, summary

set_seed(1)
d = pd.DataFrame((rnorm(200 * 10).reshape(10, 200) + rnorm(200)).T, columns=[f"V{j}" for j in range(1, 11)])
d["y"] = 3 * d.V1 - 2 * d.V4 + d.V7 + 0.3 * d.V9 + rnorm(200, sd=2)
rows = sample(200, 100)
train, test = d.iloc[rows], d.drop(d.index[rows])

# The best subset of each size, chosen by BIC and then on the rows that were left out.
best = regsubsets("y ~ .", d, nvmax=10)
print(summary(best))
print(coef(best, summary(best).bic.idxmin()))
forward = regsubsets("y ~ .", train, nvmax=10, method="forward")
errors = (predict(forward, test, range(1, 11)).sub(test.y, axis=0) ** 2).mean()
print(f"forward: size {errors.idxmin()}, test error {errors.min():.3f}")

# The ridge and the lasso, with lambda by cross-validation.
grid = 10 ** np.linspace(1, -2, 40)
for alpha in (0, 1):
    found = cv_glmnet("y ~ .", train, alpha=alpha, lambda_=grid)
    print(found)
    error = ((test.y - predict(found, test, s="lambda.min")) ** 2).mean()
    print(f"alpha {alpha}: test error {error:.3f}")
print(coef(found, s="lambda.1se").round(3))

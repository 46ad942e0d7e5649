"""Does a history of abortion go with infertility? port_logistic.R is the same in R, and prints the same.

The exercise ignores that the study was matched.
"""

from pathlib import Path

import numpy as np
from pictures import save

from glmpy import confint, drop1, glm, plot_coef, prediction_error, read_data, summary, update

women = read_data(Path(__file__).parents[1] / "data/infert.csv")

# (a) Fit a logistic model.
fit = glm("case ~ spontaneous + induced + parity + education", women, family="binomial")
print(summary(fit))

# (b) Which terms are needed?
print(drop1(fit, test="Chisq"))
small = update(fit, ". ~ . - education")

# (c) Give the odds ratio for one more induced abortion, with its profile interval.
low, high = np.exp(confint(small, "induced")).iloc[0]
print(f"Odds ratio {np.exp(small.coef['induced']):.2f}, from {low:.2f} to {high:.2f}")
save(plot_coef(fit, exponentiate=True), "port_logistic")

# (d) How often does the model classify wrongly?
print(f"Training error {prediction_error(small, loss='zero_one'):.3f}")

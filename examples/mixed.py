"""Pupils in schools, simulated: how much does the effect of homework vary? mixed.R is the same in R."""

import numpy as np
import pandas as pd

from glmpy import anova, coef, confint, fixef, glmer, lmer, predict, rnorm, runif, set_seed, summary

set_seed(1)
d = pd.DataFrame({"school": np.repeat(range(1, 21), 15), "homework": runif(300, 0, 5).round()})
school = d.school - 1
d["score"] = 50 + rnorm(20, sd=4)[school] + (2 + rnorm(20)[school]) * d.homework + rnorm(300, sd=5)

# A level for each school, and then a slope too.
levels = lmer("score ~ homework + (1 | school)", d)
slopes = lmer("score ~ homework + (homework | school)", d)
print(coef(summary(slopes)).round(2))
print(confint(slopes, "beta_").round(2))
new = pd.DataFrame({"school": [3, 99], "homework": 4}, index=["known", "new"])
for name, score in predict(slopes, new, allow_new_levels=True).items():
    print(f"a {name} school: {score:.2f}")

# The same pupils, passing or failing.
passing = glmer("I(score > 55) ~ homework + (1 | school)", d, "binomial")
print(np.exp(fixef(passing)).round(2))

# Do the slopes vary? anova fits both models again, by maximum likelihood.
print(anova(levels, slopes))

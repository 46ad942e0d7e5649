"""A ridge penalty is a normal prior on the slopes: the narrower the prior, the more they shrink."""

import matplotlib.pyplot as plt
import numpy as np
from pictures import save

from glmpy import confint, dataset, glm, normal_prior, ridge

cars, formula = dataset("mtcars"), "am ~ scale(wt) + scale(hp)"
penalised = glm(formula, cars, "binomial", penalty=ridge(4))
bayesian = glm(formula, cars, "binomial", prior=normal_prior(variance=1 / 4))
print("ridge(4) is the prior with variance 1/4:", np.allclose(penalised.coef, bayesian.coef))

variances = np.geomspace(0.01, 1000, 30)
fits = [glm(formula, cars, "binomial", prior=normal_prior(v)) for v in variances]
figure, ax = plt.subplots(layout="constrained")
for term, color in (("scale(wt)", "C0"), ("scale(hp)", "C1")):
    ax.plot(variances, [fit.coef[term] for fit in fits], color=color, label=term)
    ax.fill_between(variances, *np.transpose([confint(fit).loc[term] for fit in fits]), color=color, alpha=0.15)
    ax.axhline(glm(formula, cars, "binomial").coef[term], color=color, linestyle=":")
ax.set(xscale="log", xlabel="Prior variance", ylabel="Posterior mode and 95% interval", title="Dotted: no prior")
ax.legend()
save(figure, "ridge_prior")

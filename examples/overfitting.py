"""Training error always falls as a polynomial's degree grows. Test error does not."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from pictures import save

from glmpy import lm, prediction_error, rnorm, runif, set_seed, train_test_split

set_seed(4)
x = runif(230, -1, 1)
train, test = train_test_split(pd.DataFrame({"x": x, "y": np.sin(3 * x) + rnorm(230, sd=0.3)}), test_size=200)

fits = {degree: lm("y ~ poly(x, degree)", train) for degree in range(1, 13)}
errors = pd.DataFrame({"training": map(prediction_error, fits.values())}, index=list(fits))
errors["test"] = [prediction_error(fit, test) for fit in fits.values()]
print(errors.round(3))

figure, ax = plt.subplots(layout="constrained")
errors.plot(ax=ax, marker="o", logy=True, xlabel="Degree", ylabel="Mean squared error")
ax.axhline(0.3**2, color="gray", linestyle=":", label="variance of the noise")
ax.legend()
save(figure, "overfitting")

"""Housing prices by the normal equations, gradient descent and stochastic gradient descent."""

import matplotlib.pyplot as plt
import numpy as np
from pictures import save

from glmpy import dataset, gd, glm, lm, model_matrix, sgd

houses = dataset("housing")
exact = lm("price ~ area + bedrooms", houses)
X, y = model_matrix(exact).to_numpy(), houses["price"].to_numpy()
print("normal equations", np.linalg.solve(X.T @ X, X.T @ y).round(3).tolist())

figure, ax = plt.subplots(layout="constrained")
for name, method in {"gd, rate 0.1": gd(learning_rate=0.1), "gd, no tuning": "gd", "sgd, no tuning": sgd()}.items():
    fit = glm("price ~ area + bedrooms", houses, method=method, seed=1)
    print(f"{name:16}", fit.coef.to_numpy().round(3).tolist(), "after", fit.iter, "iterations")
    ax.plot(fit.history["cost"].iloc[:41], marker=".", label=name)
ax.axhline(exact.deviance / 2, color="gray", linestyle=":", label="normal equations")
ax.set(yscale="log", xlabel="Iteration", ylabel="Cost: half the sum of squares")
ax.legend()
save(figure, "housing")

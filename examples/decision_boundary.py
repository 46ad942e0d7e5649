"""Logistic regression on arrays, and the line on which both classes are equally likely."""

import matplotlib.pyplot as plt
import numpy as np
from pictures import save

from glmpy import confusion_matrix, dataset, glm, predict, roc

flowers = dataset("iris").query("Species != 'setosa'")
X = flowers[["Petal.Length", "Petal.Width"]].to_numpy()
y = (flowers["Species"] == "virginica").to_numpy()
fit = glm("y ~ X", family="binomial")
print(confusion_matrix(fit), roc(fit), sep="\n")

length, width = np.meshgrid(np.linspace(2.8, 7.1, 100), np.linspace(0.9, 2.6, 100))
chance = predict(fit, {"X": np.column_stack([length.ravel(), width.ravel()])}, type="response")
figure, ax = plt.subplots(layout="constrained")
lines = ax.contour(
    length, width, chance.to_numpy().reshape(100, 100), [0.1, 0.5, 0.9], colors="k", linewidths=[0.5, 2, 0.5]
)
ax.clabel(lines)
ax.scatter(*X[~y].T, label="versicolor")
ax.scatter(*X[y].T, marker="^", label="virginica")
ax.set(xlabel="Petal length (cm)", ylabel="Petal width (cm)", title="The probability of virginica")
ax.legend(loc="lower right")
save(figure, "decision_boundary")

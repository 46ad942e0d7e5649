"""With three rows, the response is a point in space, and the fit is its shadow on the plane of the columns."""

import matplotlib.pyplot as plt
import numpy as np
from pictures import save

from glmpy import hat_matrix, lm, model_matrix, residuals

x, y = np.array([-1.0, 0, 1]), np.array([0.5, 3, 1.5])
fit = lm("y ~ x")
X, H, shadow = model_matrix(fit).to_numpy(), hat_matrix(fit).to_numpy(), fit.fitted.to_numpy()
print("H y is the fit:", np.allclose(H @ y, shadow))
print("Projecting twice changes nothing:", np.allclose(H @ H, H))
print("The residuals are orthogonal to the columns:", np.allclose(X.T @ residuals(fit), 0))

figure, ax = plt.subplots(subplot_kw={"projection": "3d"}, layout="constrained")
plane = np.tensordot(X, np.meshgrid([-0.3, 2.2], [-1.2, 1.2]), axes=1)
ax.plot_surface(*plane, alpha=0.15, color="gray")
for name, start, end in [("y", 0 * y, y), ("fitted values", 0 * y, shadow), ("residuals", shadow, y)]:
    ax.plot(*np.column_stack([start, end]), marker="o", markevery=[1], label=name)
ax.set(xlabel="row 1", ylabel="row 2", zlabel="row 3", aspect="equal", title="The plane holds every a + b x")
ax.view_init(25, -20)
ax.locator_params(nbins=4)
ax.set_box_aspect(ax.get_box_aspect(), zoom=0.9)
ax.legend()
save(figure, "projection")

"""From data to assumptions. assumptions.R is the same in R, and prints the same."""

import matplotlib.pyplot as plt
from pictures import save

from glmpy import (
    TukeyHSD,
    aov,
    boxcox,
    bptest,
    coef,
    dataset,
    dwtest,
    interaction_plot,
    lm,
    qqnorm,
    residuals,
    shapiro_test,
    summary,
    termplot,
    xtabs,
)

figure, ((means, quantiles), (powers, term)) = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")

# (a) Look at the data. Any package's table loads the same way: dataset("gala", package="faraway").
warpbreaks = dataset("warpbreaks")
print(summary(warpbreaks))
print(xtabs("breaks ~ wool + tension", warpbreaks))
interaction_plot(warpbreaks.tension, warpbreaks.wool, warpbreaks.breaks, ax=means)

# (b) Do wool and tension matter?
fit = aov("breaks ~ wool * tension", warpbreaks)
print(summary(fit))

# (c) Are the errors normal, with one variance, and independent?
errors = residuals(fit)
qqnorm(errors, ax=quantiles)
print(shapiro_test(errors))
print(bptest(fit))
print(dwtest(fit))
print(coef(lm("abs(residuals(fit)) ~ fitted(fit)")))

# (d) The variance grows with the mean. Which power of the response mends that?
profile = boxcox(fit, plotit=False)
profile.plot(powers)
print(f"Best power: {profile.x[profile.y.argmax()]:.1f}")

# (e) That is near 0, so take logarithms, check again, and compare the tensions.
logged = aov("log(breaks) ~ wool * tension", warpbreaks)
print(bptest(logged))
print(TukeyHSD(logged, "tension"))
termplot(logged, terms="tension", partial_resid=True, se=True, ax=term)
save(figure, "assumptions")

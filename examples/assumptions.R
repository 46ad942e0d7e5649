# From data to assumptions. Run from the project's root. assumptions.py is the same in Python.
suppressMessages(library(lmtest))
library(MASS)

# (a) Look at the data.
print(summary(warpbreaks))
print(xtabs(breaks ~ wool + tension, warpbreaks))

# (b) Do wool and tension matter?
fit <- aov(breaks ~ wool * tension, warpbreaks)
print(summary(fit))

# (c) Are the errors normal, with one variance, and independent?
errors <- residuals(fit)
print(shapiro.test(errors))
print(bptest(fit))
print(dwtest(fit))
print(coef(lm(abs(residuals(fit)) ~ fitted(fit))))

# (d) The variance grows with the mean. Which power of the response mends that?
profile <- boxcox(fit, plotit = FALSE)
cat(sprintf("Best power: %.1f\n", profile$x[which.max(profile$y)]))

# (e) That is near 0, so take logarithms, check again, and compare the tensions.
logged <- aov(log(breaks) ~ wool * tension, warpbreaks)
print(bptest(logged))
print(TukeyHSD(logged, "tension"))

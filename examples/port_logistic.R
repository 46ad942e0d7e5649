# Does a history of abortion go with infertility? Run from the project's root.
# port_logistic.py is the same in Python. The exercise ignores that the study was matched.
women <- read.csv("data/infert.csv")

# (a) Fit a logistic model.
fit <- glm(case ~ spontaneous + induced + parity + education, family = binomial, data = women)
print(summary(fit))

# (b) Which terms are needed?
print(drop1(fit, test = "Chisq"))
small <- update(fit, . ~ . - education)

# (c) Give the odds ratio for one more induced abortion, with its profile interval.
limits <- exp(suppressMessages(confint(small, "induced")))
cat(sprintf("Odds ratio %.2f, from %.2f to %.2f\n", exp(coef(small)["induced"]), limits[1], limits[2]))

# (d) How often does the model classify wrongly?
cat(sprintf("Training error %.3f\n", mean((predict(small, type = "response") >= 0.5) != women$case)))

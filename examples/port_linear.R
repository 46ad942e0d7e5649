# What drives ozone in New York? Run from the project's root. port_linear.py is the same in Python.
air <- na.omit(read.csv("data/airquality.csv"))

# (a) Regress log ozone on the weather.
fit <- lm(log(Ozone) ~ Solar.R + Wind + Temp, data = air)
print(summary(fit))

# (b) Is the effect of wind curved? Does the month add anything?
curved <- update(fit, . ~ . + I(Wind^2))
print(anova(fit, curved, update(curved, . ~ . + factor(Month))))

# (c) Which day has the most influence? Test each term without it.
worst <- which.max(cooks.distance(curved))
cat("Most influential: month", air$Month[worst], "day", air$Day[worst], "\n")
print(drop1(update(curved, subset = -worst), test = "F"))

# (d) Predict ozone on a hot, calm, sunny day.
band <- exp(predict(curved, data.frame(Solar.R = 250, Wind = 5, Temp = 90), interval = "prediction"))
cat(sprintf("%.1f ppb, from %.1f to %.1f\n", band[1], band[2], band[3]))

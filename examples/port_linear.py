"""What drives ozone in New York? port_linear.R is the same in R, and prints the same."""

from pathlib import Path

import numpy as np
from pictures import save

from glmpy import anova, cooks_distance, drop1, lm, plot, predict, read_data, summary, update

air = read_data(Path(__file__).parents[1] / "data/airquality.csv").dropna()

# (a) Regress log ozone on the weather.
fit = lm("log(Ozone) ~ Solar.R + Wind + Temp", air)
print(summary(fit))

# (b) Is the effect of wind curved? Does the month add anything?
curved = update(fit, ". ~ . + I(Wind^2)")
print(anova(fit, curved, update(curved, ". ~ . + factor(Month)")))

# (c) Which day has the most influence? Test each term without it.
worst = cooks_distance(curved).idxmax()
print("Most influential: month", air.loc[worst, "Month"], "day", air.loc[worst, "Day"], "")
print(drop1(update(curved, subset=air.index != worst), test="F"))
save(plot(curved), "port_linear")

# (d) Predict ozone on a hot, calm, sunny day.
band = np.exp(predict(curved, {"Solar.R": 250, "Wind": 5, "Temp": 90}, interval="prediction"))
print("{:.1f} ppb, from {:.1f} to {:.1f}".format(*band.iloc[0]))

# How curved is the waiting time of Old Faithful? Run from the project's root.
# resampling.py is the same in Python.
library(boot)
geyser <- read.csv("data/faithful.csv")
set.seed(1)

# A validation split, then ten-fold and leave-one-out cross-validation.
train <- sample(272, 136)
for (degree in 1:4) {
  half <- lm(waiting ~ poly(eruptions, degree), data = geyser, subset = train)
  held_out <- mean((geyser$waiting - predict(half, geyser))[-train]^2)
  fit <- glm(waiting ~ poly(eruptions, degree), data = geyser)
  cat(sprintf("degree %d: split %.4f, 10-fold %.4f, leave-one-out %.4f\n",
              degree, held_out, cv.glm(geyser, fit, K = 10)$delta[1], cv.glm(geyser, fit)$delta[1]))
}

# The bootstrap, for the slope of a straight line.
result <- boot(geyser, function(d, i) coef(lm(waiting ~ eruptions, data = d, subset = i)), R = 999)
limits <- boot.ci(result, type = "bca", index = 2)$bca[4:5]
cat(sprintf("slope %.4f, standard error %.4f, BCa interval %.4f to %.4f\n",
            result$t0[2], sd(result$t[, 2]), limits[1], limits[2]))

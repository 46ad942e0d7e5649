# Which columns matter? Best subsets, the ridge and the lasso, in the order of the lab on model selection in
# James, Witten, Hastie and Tibshirani's An Introduction to Statistical Learning. selection.py is the same in Python.
library(leaps)
suppressMessages(library(glmnet))
set.seed(1)
d <- as.data.frame(matrix(rnorm(200 * 10), 200) + rnorm(200))
d$y <- 3 * d$V1 - 2 * d$V4 + d$V7 + 0.3 * d$V9 + rnorm(200, sd = 2)
train <- sample(200, 100)

# The best subset of each size, chosen by BIC and then on the rows that were left out.
best <- regsubsets(y ~ ., d, nvmax = 10)
print(summary(best))
print(coef(best, which.min(summary(best)$bic)))
forward <- regsubsets(y ~ ., d[train, ], nvmax = 10, method = "forward")
columns <- model.matrix(y ~ ., d[-train, ])
errors <- sapply(1:10, function(size) {
  b <- coef(forward, size)
  mean((d$y[-train] - columns[, names(b)] %*% b)^2)
})
cat(sprintf("forward: size %d, test error %.3f\n", which.min(errors), min(errors)))

# The ridge and the lasso, with lambda by cross-validation. glmnet needs a tight tolerance to reach the optimum.
x <- model.matrix(y ~ ., d)[, -1]
grid <- 10^seq(1, -2, length = 40)
for (alpha in 0:1) {
  found <- cv.glmnet(x[train, ], d$y[train], alpha = alpha, lambda = grid, control = list(thresh = 1e-16))
  print(found)
  error <- mean((d$y[-train] - predict(found, x[-train, ], s = "lambda.min"))^2)
  cat(sprintf("alpha %d: test error %.3f\n", alpha, error))
}
print(round(coef(found, s = "lambda.1se")[, 1], 3))

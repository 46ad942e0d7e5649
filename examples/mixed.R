# Pupils in schools, simulated: how much does the effect of homework vary? mixed.py is the same in Python.
suppressMessages(library(lme4))
set.seed(1)
d <- data.frame(school = rep(1:20, each = 15), homework = round(runif(300, 0, 5)))
d$score <- 50 + rnorm(20, sd = 4)[d$school] + (2 + rnorm(20)[d$school]) * d$homework + rnorm(300, sd = 5)

# A level for each school, and then a slope too.
levels <- lmer(score ~ homework + (1 | school), d)
slopes <- lmer(score ~ homework + (homework | school), d)
print(round(coef(summary(slopes)), 2))
print(round(suppressMessages(confint(slopes, "beta_")), 2))
new <- data.frame(school = c(3, 99), homework = 4)
cat(sprintf("a %s school: %.2f\n", c("known", "new"), predict(slopes, new, allow.new.levels = TRUE)), sep = "")

# The same pupils, passing or failing.
passing <- glmer(I(score > 55) ~ homework + (1 | school), d, binomial)
print(round(exp(fixef(passing)), 2))

# Do the slopes vary? anova fits both models again, by maximum likelihood.
print(suppressMessages(anova(levels, slopes)))

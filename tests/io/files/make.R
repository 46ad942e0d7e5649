# Writes kinds.rds and workspace.RData, beside this script.
kinds <- data.frame(y = c(1.5, 2, 4, 3, 7, 5), text = c("a", NA, "NA", "b", "a", "b"))
kinds$series <- ts(c(3, 1, 4, 1, 5, 9), start = 2000)
kinds$scaled <- scale(kinds$y)
kinds$with_na <- addNA(factor(c("u", "v", NA, "u", NA, "v")))
kinds$coded <- factor(c("p", "q", "r", "p", "q", "r"))
contrasts(kinds$coded) <- contr.sum(3)
kinds$when <- as.POSIXct("2024-07-01 09:30", tz = "America/New_York") + 3600 * 0:5
kinds$declared <- haven::labelled_spss(c(1, 2, 99, 4, 5, 99), c(refused = 99), na_values = 99)
saveRDS(kinds, "kinds.rds")
table <- kinds[1]
model <- lm(y ~ 1, table)
helper <- function(x) x + 1
save(table, model, helper, file = "workspace.RData")

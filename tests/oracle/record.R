# Runs each case of the JSON file named first, and writes R's answers to the file named second.
suppressMessages({library(splines); library(MASS); library(sandwich); library(lmtest); library(boot)})
options(warn = -1)
files <- commandArgs(TRUE)
d <- read.csv("tests/oracle/mixed.csv", encoding = "UTF-8", check.names = FALSE)
d$g <- factor(d$g, c("west", "east", "north"))
d$o <- ordered(d$o, c("low", "mid", "high"))
d$day <- as.Date(d$day)
TEXT <- function(x) structure(paste(capture.output(x), collapse = "\n"), class = "text")

answer <- function(case) {
  value <- suppressMessages(eval(parse(text = case$r), globalenv()))
  if (inherits(value, "text")) return(list(text = unclass(value)))
  if (is.character(value)) return(list(strings = I(value)))
  if (is.data.frame(value)) value <- as.matrix(value)
  numbers <- as.numeric(if (is.matrix(value)) t(unclass(value)) else value)
  list(values = I(sub("NA", "nan", sprintf("%.12g", numbers))),
       rows = if (length(n <- if (is.matrix(value)) rownames(value) else names(value))) I(n),
       columns = if (length(colnames(value))) I(colnames(value)))
}

cases <- jsonlite::read_json(files[1])
with_warning <- function(case) {
  warns <- NULL
  found <- withCallingHandlers(answer(case), warning = function(w) warns <<- TRUE)
  c(found, list(warns = warns))
}
answers <- lapply(cases, function(case) tryCatch(with_warning(case), error = function(e) list(error = conditionMessage(e))))
jsonlite::write_json(answers, files[2], auto_unbox = TRUE, null = "null")

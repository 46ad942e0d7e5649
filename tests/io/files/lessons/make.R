# Builds the package "lessons" beside this script: as a tarball, and installed with each kind of compression.
source <- file.path(tempdir(), "lessons")
dir.create(file.path(source, "data"), recursive = TRUE)
writeLines(c("Package: lessons", "Version: 1.0-2", "Title: Tables", "Description: Tables for tests.", "Author: glmpy",
             "Maintainer: glmpy <glmpy@example.org>", "License: MIT", "LazyData: yes"), file.path(source, "DESCRIPTION"))
file.create(file.path(source, "NAMESPACE"))
doses <- data.frame(dose = factor(c("low", "high", "low"), c("low", "high")), y = c(1.5, NA, 3), row.names = c("1", "2", "3"))
towns <- data.frame(size = c(3L, 5L), row.names = c(4L, 9L))
constant <- pi
save(doses, file = file.path(source, "data/doses.rda"), compress = "xz")
save(towns, constant, file = file.path(source, "data/others.RData"), compress = "bzip2")
write.table(data.frame(kind = c("b", "a"), n = 1:2), file.path(source, "data/plain.txt"))
writeLines("made <- data.frame(x = 1)", file.path(source, "data/made.R"))
R <- file.path(R.home("bin"), "R")
system2(R, c("CMD build --no-resave-data", source))
for (method in c("gzip", "bzip2", "xz")) {
  library <- tempfile(); dir.create(library); dir.create(file.path(method, "data"), recursive = TRUE)
  system2(R, c("CMD INSTALL", paste0("--data-compress=", method), "-l", library, "lessons_1.0-2.tar.gz"))
  file.copy(file.path(library, "lessons/data", c("Rdata.rdb", "Rdata.rdx")), file.path(method, "data"))
  writeLines("Package: lessons", file.path(method, "DESCRIPTION"))
}

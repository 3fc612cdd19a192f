# Saves tables of R packages as CSV. Arguments: the output directory, then PACKAGE/TABLE or PACKAGE/FILE/TABLE for each.
arguments <- commandArgs(TRUE)
for (path in strsplit(arguments[-1], "/")) {
  data(list = path[2], package = path[1])
  name <- tail(path, 1)
  write.csv(as.data.frame(get(name)), file.path(arguments[1], paste0(name, ".csv")), row.names = FALSE)
}

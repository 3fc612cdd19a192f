# Prints a dataset of an R package, one column per line with the target last. Arguments: package, dataset, target.
# Categories become integer codes, and missing values are imputed with the mean.
arguments <- commandArgs(TRUE)
table <- get(data(list = arguments[2], package = arguments[1]))
for (name in c(setdiff(names(table), arguments[3]), arguments[3])) {
  values <- as.numeric(table[[name]])
  values[is.na(values)] <- mean(values, na.rm = TRUE)
  cat(format(values, digits = 17), "\n")
}

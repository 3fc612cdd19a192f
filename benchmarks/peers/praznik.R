# Prints the minimum time in seconds, then the one-based indices of the selected features.
# Arguments: table path, row count, column count, method name, k.
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
d <- as.integer(arguments[3])
table <- matrix(readBin(arguments[1], "double", n * d, endian = "big"), n)
X <- as.data.frame(lapply(seq_len(d - 1), function(j) factor(table[, j])), col.names = seq_len(d - 1))
y <- factor(table[, d])
method <- getExportedValue("praznik", arguments[4])
times <- c()
while (sum(times[-1]) < 1 && length(times) < 30) {
  start <- Sys.time()
  result <- method(X, y, k = as.integer(arguments[5]), threads = 1)
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), "\n")
cat(result$selection, "\n")

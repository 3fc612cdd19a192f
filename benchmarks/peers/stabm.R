# Prints Kuncheva's and Nogueira's stability of a 0/1 selection matrix. Arguments: table path, row count, column count.
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
d <- as.integer(arguments[3])
selection_matrix <- matrix(readBin(arguments[1], "double", n * d, endian = "big"), n)
subsets <- lapply(seq_len(n), function(i) which(selection_matrix[i, ] == 1))
# On subsets of one size, Wald's measure is Kuncheva's index.
cat(format(c(stabm::stabilityWald(subsets, d), stabm::stabilityNogueira(subsets, d)), digits = 17), "\n")

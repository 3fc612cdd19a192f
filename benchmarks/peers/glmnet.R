# Prints the CPU time of the default path up to k features, then the penalty at which each feature enters a finer path.
# Arguments: table path, row count, column count, l1_ratio, k, and classification or regression. Regression prints only the time.
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
d <- as.integer(arguments[3])
table <- matrix(readBin(arguments[1], "double", n * d, endian = "big"), n)
is_regression <- arguments[6] == "regression"
y <- if (is_regression) table[, d] else factor(table[, d])
fit_path <- function(...) {
  family <- if (is_regression) "gaussian" else if (nlevels(y) == 2) "binomial" else "multinomial"
  suppressWarnings(glmnet::glmnet(table[, -d], y, family, alpha = as.numeric(arguments[4]), dfmax = as.integer(arguments[5]), pmax = d - 1, ...))
}
fit <- fit_path()
cat(system.time(for (i in 1:5) fit_path())[["user.self"]] / 5, "\n")
if (is_regression) quit()
fit <- fit_path(lambda = fit$lambda[1] * 0.995^(0:floor(log(min(fit$lambda) / fit$lambda[1], 0.995) + 10)), thresh = 1e-11)
used <- as.matrix(Reduce(`+`, lapply(c(fit$beta), abs))) > 1e-9
cat(apply(used, 1, function(steps) max(0, fit$lambda[steps])), "\n")

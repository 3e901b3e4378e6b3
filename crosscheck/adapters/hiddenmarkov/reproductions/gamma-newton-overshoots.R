# The M-step of a gamma raises when a Newton step overshoots, though the estimate exists.
library(HiddenMarkov)

x <- c(1, 2, 4, 9)
weights <- list(u = matrix(1, 4, 1))
got <- tryCatch(with(Mstep.gamma(x, weights, list(rate = 1, shape = 5), NULL), shape / rate), error = conditionMessage)
right <- 4  # at the maximum, shape / rate is the mean of the data
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right, tolerance = 1e-4))) 0 else 1)

# BaumWelch() gives NaN for a state that the data never visit.
library(HiddenMarkov)

model <- dthmm(c(1, 2, 6), diag(2), c(1, 0), "pois", list(lambda = c(1, 5)))
one_step <- bwcontrol(maxiter = 1, prt = FALSE)
got <- rowSums(BaumWelch(model, one_step)$Pi)
right <- c(1, 1)  # any row would do for state 2, but it must be a distribution
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

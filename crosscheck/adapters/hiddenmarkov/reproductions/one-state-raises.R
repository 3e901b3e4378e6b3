# BaumWelch() raises on a model of one state.
library(HiddenMarkov)

model <- dthmm(c(1, 2, 6), matrix(1), 1, "pois", list(lambda = 1))
one_step <- bwcontrol(maxiter = 1, prt = FALSE)
got <- tryCatch(BaumWelch(model, one_step)$pm$lambda, error = conditionMessage)
right <- 3  # the mean of the counts
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# An impossible sequence scores NaN, not -Inf.
library(HiddenMarkov)

model <- dthmm(c(1, 0), matrix(0.5, 2, 2), c(0.5, 0.5), "binom", list(prob = c(0, 0)), list(size = c(1, 1)))
got <- logLik(model)
right <- -Inf  # neither state can give a success
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# A value 40 deviations from every state makes the log-likelihood NaN.
library(HiddenMarkov)

model <- dthmm(c(40, 0), matrix(0.5, 2, 2), c(0.5, 0.5), "norm", list(mean = c(0, 0), sd = c(1, 1)))
got <- logLik(model)
right <- sum(dnorm(c(40, 0), log = TRUE))  # the two states are alike, so the values are independent
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

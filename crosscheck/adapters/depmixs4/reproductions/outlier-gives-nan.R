# A value 40 deviations from every state makes the log-likelihood NaN.
suppressMessages(library(depmixS4))

model <- depmix(y ~ 1, data.frame(y = c(40, 0)), nstates = 2, respstart = c(0, 1, 0, 1))
got <- c(logLik(model))
right <- sum(dnorm(c(40, 0), log = TRUE))  # the two states are alike, so the values are independent
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# An impossible sequence scores NaN, not -Inf.
suppressMessages(library(depmixS4))

data <- data.frame(y = factor(c("b", "a")))
model <- depmix(y ~ 1, data, nstates = 2, family = multinomial("identity"), respstart = c(1, 0, 1, 0))
got <- c(logLik(model))
right <- -Inf  # neither state can give a "b"
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

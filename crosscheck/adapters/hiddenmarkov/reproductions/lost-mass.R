# A state that falls far behind is lost, even when later data show that it was right.
library(HiddenMarkov)

x <- c(30, 30, 0, 0, 0)
model <- dthmm(x, diag(2), c(0.5, 0.5), "norm", list(mean = c(0, 30), sd = c(1, 1)))
got <- logLik(model)
# The chain never moves, so there are two paths. That of state 1 is likelier by 450 nats.
right <- log(0.5) + sum(dnorm(x, 0, log = TRUE))
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

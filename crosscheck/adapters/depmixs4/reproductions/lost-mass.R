# A state that falls far behind is lost, even when later data show that it was right.
suppressMessages(library(depmixS4))

x <- c(30, 30, 0, 0, 0)
model <- depmix(x ~ 1, data.frame(x), nstates = 2, respstart = c(0, 1, 30, 1), trstart = c(1, 0, 0, 1))
got <- c(logLik(model))
# The chain never moves, so there are two paths. That of state 1 is likelier by 450 nats.
right <- log(0.5) + sum(dnorm(x, 0, log = TRUE))
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# viterbi() takes each transition from the covariates of the next step, unlike the likelihood.
suppressMessages(library(depmixS4))

# The states emit alike, and the chain starts in state 1. The logit of a move to state 2 is 20 z.
model <- depmix(y ~ 1, data.frame(y = c(0, 0), z = c(1, -1)), nstates = 2, transition = ~z)
model <- setpars(model, c(1, 0, 0, 0, 0, 20, 0, 0, 0, 20, 0, 1, 0, 1))
got <- viterbi(model)$state
# The vignette has P(S[t + 1] | S[t], z[t]), as logLik() and forwardbackward() do. With z[1] = 1, the chain moves to
# state 2 with probability 1 - 2e-9.
right <- c(1, 2)
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

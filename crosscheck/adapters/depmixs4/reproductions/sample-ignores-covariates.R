# simulate() draws every step of an MVNresponse about the mean of the first step.
suppressMessages(library(depmixS4))

x <- c(0, 100)
y <- matrix(0, 2, 2)
# Intercepts of 0, slopes of 1, and the identity as the covariance.
response <- MVNresponse(y ~ x, pstart = c(0, 0, 1, 1, 1, 0, 1))
got <- round(simulate(response, seed = 1)[2, ], -2)
right <- c(100, 100)  # the mean at x = 100, to the nearest 100 deviations
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# A slope that the data leave open makes a Gaussian state count every observation as missing.
suppressMessages(library(depmixS4))

data <- data.frame(y = c(-1, 1), x = c(0, 0))
model <- depmix(y ~ x, data, nstates = 1, respstart = c(0, 0, 1))
fitted <- fit(model, emcontrol = em.control(maxit = 0, random.start = FALSE))
got <- c(logLik(fitted))
right <- sum(dnorm(c(-1, 1), log = TRUE))  # the mean is 0 and the deviation 1, whatever the slope
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

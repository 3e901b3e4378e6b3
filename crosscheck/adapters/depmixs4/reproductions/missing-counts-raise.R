# A missing step raises in a multinomial response with more than one trial.
suppressMessages(library(depmixS4))

y <- rbind(c(1, 1), c(NA, NA))
got <- tryCatch({
  model <- depmix(y ~ 1, nstates = 2, family = multinomial("identity"), ntimes = 2)
  c(logLik(model))
}, error = conditionMessage)
right <- log(0.5)  # one of each in two fair trials; the missing step counts as 1
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

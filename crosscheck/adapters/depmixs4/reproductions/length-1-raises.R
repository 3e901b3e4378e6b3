# Fitting a multinomial response raises when the data have one row.
suppressMessages(library(depmixS4))

y <- rbind(c(1, 3))
response <- GLMresponse(y ~ 1, family = multinomial("identity"))
got <- tryCatch(unname(fit(response, w = 1)@parameters$coefficients), error = conditionMessage)
right <- c(0.25, 0.75)  # the shares of the counts
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

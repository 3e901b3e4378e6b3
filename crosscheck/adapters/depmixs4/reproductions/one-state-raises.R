# simulate() raises on a model of one state.
suppressMessages(library(depmixS4))

model <- depmix(y ~ 1, data.frame(y = c(0, 0, 0)), nstates = 1, respstart = c(0, 1))
got <- tryCatch(c(simulate(model)@states), error = conditionMessage)
right <- c(1, 1, 1)  # there is no other state
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# Viterbi() raises on a sequence of one step.
library(HiddenMarkov)

model <- dthmm(5, matrix(0.5, 2, 2), c(0.5, 0.5), "norm", list(mean = c(0, 5), sd = c(1, 1)))
got <- tryCatch(Viterbi(model), error = conditionMessage)
right <- 2  # the value is the second state's mean
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# Viterbi() raises when any one state is impossible at the last step.
library(HiddenMarkov)

# A left-to-right chain of three states, which cannot reach the third in two steps.
Pi <- rbind(c(0.5, 0.5, 0), c(0, 0.5, 0.5), c(0, 0, 1))
model <- dthmm(c(0, 5), Pi, c(1, 0, 0), "norm", list(mean = c(0, 5, 10), sd = c(1, 1, 1)))
got <- tryCatch(Viterbi(model), error = conditionMessage)
right <- c(1, 2)  # of the two possible paths, this one has each value at its state's mean
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

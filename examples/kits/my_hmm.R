# An adapter in R: crosscheck validate my_hmm.R
# A sequence is a vector of symbols. Symbols and states count from 1.

log_sum <- function(logs) {
  top <- max(logs)
  if (top == -Inf) top else top + log(sum(exp(logs - top)))
}

# A row of log scores for each step. `combine` merges the ways into a state.
trellis <- function(model, sequence, combine) {
  scores <- t(log(model$emission$probs[, sequence, drop = FALSE]))
  scores[1, ] <- scores[1, ] + log(model$start)
  moves <- log(model$transition)
  for (t in seq_along(sequence)[-1]) {
    scores[t, ] <- scores[t, ] + apply(scores[t - 1, ] + moves, 2, combine)
  }
  scores
}

log_likelihood <- function(model, sequence) {
  log_sum(trellis(model, sequence, log_sum)[length(sequence), ])
}

viterbi <- function(model, sequence) {
  scores <- trellis(model, sequence, max)
  last <- length(sequence)
  path <- rep(which.max(scores[last, ]), last)
  for (t in rev(seq_len(last - 1))) {
    path[t] <- which.max(scores[t, ] + log(model$transition[, path[t + 1]]))
  }
  list(path, max(scores[last, ]))
}

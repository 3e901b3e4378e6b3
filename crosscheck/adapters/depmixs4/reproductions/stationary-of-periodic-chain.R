# stationary() can take the wrong eigenvector of a periodic chain.
suppressMessages(library(depmixS4))

cycle <- rbind(c(0, 1, 0), c(0, 0, 1), c(1, 0, 0))
got <- suppressWarnings(stationary(cycle))
right <- rep(1 / 3, 3)  # the chain spends every third step in each state
cat("got", got, "\n")
cat("right", right, "\n")
quit(status = if (isTRUE(all.equal(got, right))) 0 else 1)

# depmixS4, with each model put together by makeDepmix().

suppressPackageStartupMessages(library(depmixS4))

FAMILIES <- c("categorical", "multinomial", "bernoulli", "poisson", "gaussian", "regression", "product")
TRANSITIONS <- c("constant", "logistic", "periodic")
MISSING <- TRUE
# A variance that features or states share needs constraints, and fit() then leaves EM for a general optimiser.
FREE <- list(covariance_types = c("diag", "full"), transitions = c("constant", "logistic"))
LIMITS <- list(
  em_step = FREE,
  fit = FREE,
  default_fit = FREE,
  information_criteria = c(FREE, missing = FALSE),  # its BIC counts complete steps only, and warns that it does
  sample = list(max_lags = 0)
)
TIMEOUT <- 60
PACKAGES <- c("depmixS4", "nnet")
BRIDGES <- c(
  responses = paste(
    "Each independent feature is a GLMresponse, and a covariance matrix is an MVNresponse. Symbols and Bernoulli",
    "values are columns of indicators under multinomial(\"identity\"), and rates have the identity link.",
    "Lags are covariates. The package's Gamma has no rate, and is not judged."
  ),
  covariates = paste(
    "In the package's vignette, the covariates of step t drive the move out of step t. Ours drive the move into it,",
    "so the transitions get the inputs one row earlier. Logits are taken against the first state."
  ),
  "periodic transitions" = "There is a covariate for each phase.",
  training = "fit() runs with random.start = FALSE and tol = 0. It counts from 0, so maxit is the steps less one."
)

lags_of <- function(e) max(0, dim(e$lag_weights)[2], unlist(lapply(e$parts, lags_of)))

width_of <- function(e) {
  switch(e$family,
    categorical = 1,
    product = sum(sapply(e$parts, width_of)),
    ncol(cbind(e$probs, e$rates, e$means, e$intercepts))
  )
}

# The rows of each sequence that have a state, `back` steps earlier, all in one table.
stacked <- function(tables, lags, back = 0) {
  rows <- function(table) as.matrix(table)[lags + seq_len(NROW(table) - lags) - back, , drop = FALSE]
  do.call(rbind, lapply(tables, rows))
}

# The responses of one state. Each has `write`, which puts its fitted parameters into the emission, and `read`, which
# turns its draws into columns of data.
responses <- function(e, k, sequences, inputs, lags) {
  y <- stacked(sequences, lags)
  if (ncol(y) != width_of(e)) unsupported("the package has no model apart from its data, which could differ in width")
  each_feature <- function(response) lapply(seq_len(ncol(y)), response)
  counts <- function(y, probs, write, read = identity) {
    if (ncol(y) == 1) unsupported("a multinomial response has at least two categories")
    list(model = GLMresponse(y ~ 1, family = multinomial("identity"), pstart = probs), write = write, read = read)
  }
  indicators <- function(symbols, count) {
    if (!all(symbols %in% c(seq_len(count), NA))) unsupported("an unknown symbol has no column of indicators")
    diag(count)[as.integer(symbols), , drop = FALSE]
  }
  write_row <- function(e, pars) {
    e$probs[k, ] <- pars
    e
  }
  switch(e$family,
    categorical = list(counts(indicators(y, ncol(e$probs)), e$probs[k, ], write_row, max.col)),
    multinomial = list(counts(y, e$probs[k, ], write_row)),
    bernoulli = each_feature(function(d) {
      write <- function(e, pars) {
        e$probs[k, d] <- pars[2]
        e
      }
      counts(indicators(y[, d] + 1, 2), c(1 - e$probs[k, d], e$probs[k, d]), write, function(drawn) drawn[, 2])
    }),
    poisson = each_feature(function(d) {
      write <- function(e, pars) {
        e$rates[k, d] <- pars
        e
      }
      model <- GLMresponse(y[, d] ~ 1, family = poisson("identity"), pstart = e$rates[k, d])
      list(model = model, write = write, read = identity)
    }),
    gaussian = ,
    regression = normal_responses(e, k, sequences, inputs, lags),
    product = do.call(c, lapply(seq_along(e$parts), function(n) {
      widths <- sapply(e$parts, width_of)
      own <- lapply(sequences, function(steps) steps[, rep(seq_along(widths), widths) == n, drop = FALSE])
      lapply(responses(e$parts[[n]], k, own, inputs, lags), function(response) {
        modifyList(response, list(write = function(e, pars) {
          e$parts[[n]] <- response$write(e$parts[[n]], pars)
          e
        }))
      })
    }))
  )
}

normal_responses <- function(e, k, sequences, inputs, lags) {
  y <- stacked(sequences, lags)
  features <- ncol(y)
  location <- if (e$family == "gaussian") "means" else "intercepts"
  own_lags <- seq_len(lags_of(e))
  earlier <- lapply(own_lags, function(lag) stacked(sequences, lags, lag))
  x <- do.call(cbind, c(list(rep(1, nrow(y)), if (!is.null(e$weights)) stacked(inputs, lags)), earlier))
  # A row for each feature, and a column for each of x.
  slopes <- function(e) {
    lagged <- lapply(own_lags, function(lag) e$lag_weights[k, lag, , ])
    matrix(c(e[[location]][k, ], e$weights[k, , ], unlist(lagged)), features)
  }
  with_slopes <- function(e, table) {
    read <- max(0, dim(e$weights)[3])
    e[[location]][k, ] <- table[, 1]
    if (read) e$weights[k, , ] <- table[, 1 + seq_len(read)]
    for (lag in own_lags) e$lag_weights[k, lag, , ] <- table[, 1 + read + (lag - 1) * features + seq_len(features)]
    e
  }
  covariance <- switch(e$covariance_type,
    spherical = diag(e$covariances[k], features),
    diag = diag(e$covariances[k, ], features),
    full = matrix(e$covariances[k, , ], features),
    tied = e$covariances
  )
  if (e$covariance_type %in% c("spherical", "diag")) {
    return(lapply(seq_len(features), function(d) {
      write <- function(e, pars) {
        table <- slopes(e)
        table[d, ] <- pars[seq_len(ncol(x))]
        e$covariances[k, d] <- pars[ncol(x) + 1]^2
        with_slopes(e, table)
      }
      model <- GLMresponse(y[, d] ~ 0 + x, pstart = c(slopes(e)[d, ], sqrt(covariance[d, d])))
      list(model = model, write = write, read = identity)
    }))
  }
  if (!all(rowSums(is.na(y)) %in% c(0, features))) unsupported("an MVNresponse is missing as a whole, or not at all")
  if (!isSymmetric(covariance)) unsupported("the package takes one triangle of a covariance matrix")
  lower <- lower.tri(covariance, diag = TRUE)
  write <- function(e, pars) {
    covariance[lower] <- tail(pars, sum(lower))
    e$covariances[k, , ] <- ifelse(lower, covariance, t(covariance))
    with_slopes(e, t(matrix(head(pars, -sum(lower)), ncol(x))))
  }
  list(list(model = MVNresponse(y ~ 0 + x, pstart = c(slopes(e), covariance[lower])), write = write, read = identity))
}

probabilities <- function(values, rows) {
  transInit(~1, length(values), data.frame(seq_len(rows)), multinomial("identity"), pstart = values)
}

transitions <- function(model, sequences, inputs, lags) {
  moves <- model$transition
  states <- seq_along(model$start)
  if (is.matrix(moves)) return(lapply(states, function(i) probabilities(moves[i, ], 1)))
  if (length(states) == 1) unsupported("depmix() allows no covariates on the transitions of one state")
  if (moves$family == "logistic") {
    # No move leaves the last step, so its row is never meant to be read.
    z <- cbind(1, stacked(lapply(inputs, function(table) rbind(table[-1, , drop = FALSE], 0)), lags))
    logits <- function(i) rbind(moves$intercepts[i, ], t(matrix(moves$weights[i, , ], length(states))))
  } else {
    if (any(moves$matrices == 0)) unsupported("under covariates, no transition probability can be 0")
    period <- nrow(moves$matrices)
    phases <- lapply(sequences, function(steps) (seq_len(NROW(steps)) - 1) %% period + 1)
    z <- diag(period)[stacked(phases, lags), , drop = FALSE]
    logits <- function(i) matrix(log(moves$matrices[, i, ]), period)
  }
  lapply(states, function(i) {
    transInit(~ 0 + z, length(states), list(z = z), pstart = c(t(logits(i) - logits(i)[, 1])), prob = FALSE)
  })
}

# The depmix object, and each state's responses.
assemble <- function(model, sequences, inputs) {
  lags <- lags_of(model$emission)
  parts <- lapply(seq_along(model$start), function(k) responses(model$emission, k, sequences, inputs, lags))
  built <- makeDepmix(
    response = lapply(parts, lapply, `[[`, "model"),
    transition = transitions(model, sequences, inputs, lags),
    prior = probabilities(model$start, length(sequences)),
    ntimes = sapply(sequences, NROW) - lags,
    homogeneous = is.matrix(model$transition)
  )
  list(built = built, parts = parts)
}

ask <- function(routine, model, sequence, inputs, ...) {
  built <- assemble(model, list(sequence), list(inputs))$built
  routine(built, ...)
}

# The model, with a fitted object's parameters.
read_back <- function(model, fitted, parts) {
  states <- length(model$start)
  model$start <- getpars(fitted@prior)
  for (k in seq_len(states)) {
    pars <- getpars(fitted@transition[[k]])
    if (is.matrix(model$transition)) {
      model$transition[k, ] <- pars
    } else {
      logits <- matrix(pars, states)
      kept <- c(model$transition$intercepts[k, k], model$transition$weights[k, k, ])
      logits <- sweep(logits, 2, kept - logits[k, ], "+")
      model$transition$intercepts[k, ] <- logits[, 1]
      model$transition$weights[k, , ] <- logits[, -1]
    }
    for (n in seq_along(parts[[k]])) {
      model$emission <- parts[[k]][[n]]$write(model$emission, unname(getpars(fitted@response[[k]][[n]])))
    }
  }
  model
}

trained <- function(built, ...) {
  is_univariate <- function(response) is(response, "MVNresponse") && ncol(response@y) == 1
  if (any(sapply(built@response[[1]], is_univariate))) unsupported("one column is fitted as a GLMresponse, under diag")
  depmixS4::fit(built, ...)
}

log_likelihood <- function(model, sequence, inputs = NULL) ask(logLik, model, sequence, inputs)

filter <- function(model, sequence, inputs = NULL) ask(posterior, model, sequence, inputs, type = "filtering")

posteriors <- function(model, sequence, inputs = NULL) ask(posterior, model, sequence, inputs, type = "smoothing")

viterbi <- function(model, sequence, inputs = NULL) ask(posterior, model, sequence, inputs, type = "global")

posterior_decode <- function(model, sequence, inputs = NULL) ask(posterior, model, sequence, inputs, type = "local")

scaled_beta <- function(model, sequence, inputs = NULL) ask(forwardbackward, model, sequence, inputs)$beta

expected_transitions <- function(model, sequence, inputs = NULL) {
  xi <- ask(forwardbackward, model, sequence, inputs)$xi  # [step, to, from], and NA at the last step
  t(colSums(xi[-nrow(xi), , , drop = FALSE]))
}

stationary <- function(model) {
  if (!is.matrix(model$transition)) unsupported("stationary() takes one matrix")
  depmixS4::stationary(model$transition)
}

information_criteria <- function(model, sequences, inputs = NULL) {
  built <- assemble(model, sequences, inputs)$built
  c(AIC(built), BIC(built))
}

fit <- function(model, sequences, steps, inputs = NULL) {
  given <- assemble(model, sequences, inputs)
  control <- em.control(maxit = steps - 1, tol = 0, random.start = FALSE)
  fitted <- trained(given$built, emcontrol = control)
  if (grepl("decreased", fitted@message) && abs(logLik(fitted) / logLik(given$built) - 1) < 1e-13) {
    unsupported("at a maximum, rounding stops fit() early under any tol")
  }
  read_back(model, fitted, given$parts)
}

em_step <- function(model, sequences, inputs = NULL) fit(model, sequences, 1, inputs)

default_fit <- function(model, sequences, seed, inputs = NULL) {
  given <- assemble(model, sequences, inputs)
  set.seed(seed)
  fitted <- trained(given$built)
  list(read_back(model, fitted, given$parts), logLik(fitted))
}

sample <- function(model, length, count, seed, inputs = NULL) {
  # simulate() replaces the data of a model, and takes the number of a multinomial's trials from them.
  blank <- function(e) {
    switch(e$family,
      product = unlist(lapply(e$parts, blank)),
      multinomial = unsupported("the model does not say how many trials to draw"),
      rep(1, width_of(e))
    )
  }
  row <- blank(model$emission)
  given <- assemble(model, list(matrix(row, length, base::length(row), byrow = TRUE)), list(inputs))
  drawn <- simulate(given$built, nsim = count, seed = seed)
  data <- do.call(cbind, Map(function(part, response) part$read(response@y), given$parts[[1]], drawn@response[[1]]))
  steps <- split(seq_len(length * count), rep(seq_len(count), each = length))
  lapply(steps, function(rows) list(data[rows, , drop = FALSE], drawn@states[rows]))
}

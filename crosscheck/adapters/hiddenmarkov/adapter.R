# HiddenMarkov's dthmm, and its mmglm1 for regressions.

library(HiddenMarkov)

BUILT_IN <- c("gaussian", "poisson", "exponential", "gamma", "lognormal", "bernoulli")
FAMILIES <- c(BUILT_IN, "regression", "categorical")
TRAINED <- list(
  families = c(BUILT_IN, "regression"), covariance_types = c("spherical", "diag", "full"), max_sequences = 1
)
LIMITS <- list(
  max_features = 1,
  em_step = TRAINED,
  fit = TRAINED,
  log_alpha = list(families = c(BUILT_IN, "categorical")),
  log_beta = list(families = c(BUILT_IN, "categorical")),
  ordinary_residuals = list(families = c(BUILT_IN, "regression")),
  sample = list(families = BUILT_IN)  # an mmglm1 is simulated without its states
)
TIMEOUT <- 60
PACKAGES <- "HiddenMarkov"
BRIDGES <- c(
  classes = "dthmm, and mmglm1 for a regression, with the inputs and the earlier steps in its design matrix.",
  parameters = "A variance is given as its square root, and a Bernoulli as a binomial of size 1.",
  categorical = paste(
    "The package has no such family. Its density is added in the way that ?Mstep describes,",
    "and only inference is judged on it."
  ),
  training = "BaumWelch() runs for maxiter steps, with its two stopping rules, converge and posdiff, switched off."
)

# The package finds a distribution's density by its name.
assign("dsymbol", envir = globalenv(), function(x, probs, log = FALSE) {
  found <- do.call(rbind, probs)[cbind(seq_along(probs), x)]
  if (log) log(found) else found
})

build <- function(model, sequence, inputs = NULL) {
  e <- model$emission
  if (e$family == "categorical" && !all(sequence %in% seq_len(ncol(e$probs)))) {
    unsupported("an unknown symbol would meet our density, and not the package's")
  }
  deviations <- if (!is.null(e$covariances)) rep_len(sqrt(c(e$covariances)), length(model$start))
  if (e$family == "regression") {
    lags <- if (is.null(e$lag_weights)) 0 else ncol(e$lag_weights)
    window <- embed(c(sequence), lags + 1)
    read <- if (!is.null(e$weights)) inputs[lags + seq_len(nrow(window)), , drop = FALSE]
    design <- cbind(1, read, window[, -1, drop = FALSE])
    beta <- t(matrix(c(e$intercepts, e$weights, e$lag_weights), length(model$start)))
    return(mmglm1(window[, 1], model$transition, model$start, gaussian(), beta, design, deviations, msg = FALSE))
  }
  chain <- function(distn, ..., pn = NULL, discrete = NULL) {
    dthmm(drop(sequence), model$transition, model$start, distn, lapply(list(...), c), pn, discrete)
  }
  switch(e$family,
    gaussian = chain("norm", mean = e$means, sd = deviations),
    poisson = chain("pois", lambda = e$rates),
    exponential = chain("exp", rate = e$rates),
    gamma = chain("gamma", rate = e$rates, shape = e$shapes),
    lognormal = chain("lnorm", meanlog = e$log_means, sdlog = sqrt(e$log_variances)),
    bernoulli = chain("binom", prob = e$probs, pn = list(size = rep(1, length(sequence)))),
    categorical = chain("symbol", probs = split(e$probs, row(e$probs)), discrete = TRUE)
  )
}

# The model, with a fitted object's parameters.
read_back <- function(model, fitted) {
  e <- model$emission
  pm <- fitted$pm
  slopes <- if (e$family == "regression") c(t(fitted$beta))
  tables <- switch(e$family,
    gaussian = list(means = pm$mean, covariances = pm$sd^2),
    poisson = list(rates = pm$lambda),
    exponential = list(rates = pm$rate),
    gamma = list(rates = pm$rate, shapes = pm$shape),
    lognormal = list(log_means = pm$meanlog, log_variances = pm$sdlog^2),
    bernoulli = list(probs = pm$prob),
    regression = {
      sizes <- lengths(e[intersect(c("intercepts", "weights", "lag_weights"), names(e))])
      c(split(slopes, rep(names(sizes), sizes)), list(covariances = fitted$sigma^2))
    }
  )
  for (name in names(tables)) model$emission[[name]][] <- tables[[name]]
  model$start <- fitted$delta
  model$transition <- fitted$Pi
  model
}

on_parts <- function(routine, built) routine(built$x, built$Pi, built$delta, built$distn, built$pm, built$pn)

expectations <- function(built) if (inherits(built, "mmglm1")) Estep.mmglm1(built) else on_parts(Estep, built)

log_likelihood <- function(model, sequence, inputs = NULL) logLik(build(model, sequence, inputs))

log_alpha <- function(model, sequence) on_parts(forwardback, build(model, sequence))$logalpha

log_beta <- function(model, sequence) on_parts(forwardback, build(model, sequence))$logbeta

posteriors <- function(model, sequence, inputs = NULL) expectations(build(model, sequence, inputs))$u

expected_transitions <- function(model, sequence, inputs = NULL) colSums(expectations(build(model, sequence, inputs))$v)

viterbi <- function(model, sequence, inputs = NULL) Viterbi(build(model, sequence, inputs))

ordinary_residuals <- function(model, sequence, inputs = NULL) residuals(build(model, sequence, inputs))

stationary <- function(model) compdelta(model$transition)

fit <- function(model, sequences, steps, inputs = NULL) {
  control <- bwcontrol(maxiter = steps, prt = FALSE, posdiff = FALSE, converge = expression(FALSE))
  read_back(model, BaumWelch(build(model, sequences[[1]], inputs[[1]]), control))
}

em_step <- function(model, sequences, inputs = NULL) fit(model, sequences, 1, inputs)

sample <- function(model, length, count, seed) {
  built <- build(model, numeric(length))
  set.seed(seed)
  replicate(count, simulate(built, nsim = length)[c("x", "y")], simplify = FALSE)
}

# Speaks the protocol for an adapter in R: Rscript --no-save worker.R ADAPTER.R OPTIONS_JSON
# The adapter gets matrices and arrays, counts symbols and states from 1, and sees NA where a value is missing.

# The worker's own names stand apart, so that no code which the adapter loads can hide or remove them.
local(envir = new.env(parent = baseenv()), {
  CONSTANTS <- c("FAMILIES", "COVARIANCE_TYPES", "TRANSITIONS", "DTYPE", "END", "MISSING", "LIMITS", "BRIDGES",
                 "CONVENTIONS", "TIMEOUT")
  LISTS_OF_WORDS <- c("families", "covariance_types", "transitions", "conventions", "states", "symbols", "frozen")
  NOT_FINITE <- c(inf = Inf, "-inf" = -Inf, nan = NaN)
  adapter <- new.env(parent = globalenv())

  # From JSON to R.

  # Nested lists as a vector, a matrix or an array. A null in place of a row is a row of NA.
  as_table <- function(nested) {
    cells <- list(nested)
    shape <- NULL
    while (any(is_row <- vapply(cells, is.list, NA))) {
      size <- max(lengths(cells[is_row]))
      cells[!is_row] <- lapply(cells[!is_row], function(cell) rep(list(cell), if (is.null(cell)) size else 1))
      if (any(lengths(cells) != size)) stop("the rows of a table differ in length")
      shape <- c(shape, size)
      cells <- unlist(cells, recursive = FALSE)
    }
    cells[lengths(cells) == 0] <- NA_real_
    is_spelt <- vapply(cells, is.character, NA)
    cells[is_spelt] <- NOT_FINITE[unlist(cells[is_spelt])]
    numbers <- as.double(unlist(cells))
    if (length(shape) < 2) numbers else aperm(array(numbers, rev(shape)))
  }

  as_fields <- function(value, name = "") {
    if (name %in% c("family", "covariance_type", LISTS_OF_WORDS)) return(as.character(unlist(value)))
    if (name == "parts") return(lapply(value, as_fields))
    if (is.null(names(value))) return(as_table(value))
    value <- Filter(Negate(is.null), value)
    Map(as_fields, value, names(value))
  }

  # For each column of the data: 1 if it holds symbols, and otherwise 0.
  offsets <- function(emission) {
    if (emission$family == "categorical") return(1)
    if (emission$family == "product") return(unlist(lapply(emission$parts, offsets)))
    tables <- Filter(is.array, emission[setdiff(names(emission), c("weights", "lag_weights", "covariances"))])
    numeric(rev(dim(tables[[1]]))[1])
  }

  # Invalid data may have other columns than the model. It is for the adapter to refuse them.
  shifted <- function(steps, emission, by) {
    columns <- which(offsets(emission)[seq_len(NCOL(steps))] == 1)
    if (is.matrix(steps)) steps[, columns] <- steps[, columns] + by else if (length(columns)) steps <- steps + by
    steps
  }

  as_sequence <- function(nested, emission) {
    steps <- as_table(nested)
    if (emission$family != "categorical" && !is.matrix(steps)) {
      steps <- matrix(steps, length(steps), if (all(is.na(steps))) length(offsets(emission)) else 1)
    }
    shifted(steps, emission, 1)
  }

  as_batch <- function(sequences) {
    first <- as.array(sequences[[1]])
    stacked <- array(unlist(sequences), c(dim(first), length(sequences)))
    aperm(stacked, c(length(dim(stacked)), seq_along(dim(first))))
  }

  as_argument <- function(value, name, emission, has_several) {
    from_1 <- function(states) as_table(states) + 1
    each <- function(convert) if (has_several) lapply(value, convert) else convert(value)
    switch(name,
      sequence = , values = as_sequence(value, emission),
      sequences = lapply(value, as_sequence, emission),
      batch = as_batch(lapply(value, as_sequence, emission)),
      inputs = each(as_table),
      known_states = each(function(steps) lapply(steps, from_1)),
      path = , labels = from_1(value),
      paths = lapply(value, from_1),
      rivals = , transitions = lapply(value, as_fields),
      as_fields(value, name)
    )
  }

  # From R to JSON.

  as_answer <- function(value, operation, model) {
    path <- function(states) {
      if (is.factor(states)) states <- as.character(states)
      if (is.character(states) && all(states %in% model$states)) states <- match(states, model$states)
      if (is.character(states)) states <- as.double(states)
      if (is.numeric(states)) as.array(states - 1) else states
    }
    scored <- function(found) if (is.list(found)) c(list(path(found[[1]])), unname(found[-1])) else path(found)
    each <- function(convert) if (is.list(value)) lapply(unname(value), convert) else convert(value)
    switch(operation,
      viterbi = , posterior_decode = scored(value),
      n_best = , batch_viterbi = , posterior_sample = each(scored),
      sample = each(function(draw) list(as.array(shifted(draw[[1]], model$emission, -1)), path(draw[[2]]))),
      higher_order = list(value[[1]], path(value[[2]]), value[[3]]),
      batch_log_likelihood = as.array(unlist(value)),
      batch_posteriors = , information_criteria = , default_fit = , variational_step = , discriminative_step =
        unname(value),
      value
    )
  }

  # jsonlite writes at most 15 digits in some releases, and a double needs 17.
  spelt <- function(cells) {
    if (is.character(cells)) return(vapply(cells, function(text) c(jsonlite::toJSON(text, auto_unbox = TRUE)), ""))
    if (is.logical(cells)) return(ifelse(is.na(cells), '"nan"', tolower(cells)))
    text <- sprintf("%.17g", as.double(cells))
    special <- c("Inf" = '"inf"', "-Inf" = '"-inf"', "NaN" = '"nan"', "NA" = '"nan"', "-0" = "-0.0")
    found <- match(text, names(special), 0)
    replace(text, found > 0, special[found])
  }

  # A vector of length 1 is a single value, unless it has a dimension or its name says that it is a list.
  to_json <- function(value, name = "") {
    if (is.null(value)) return("null")
    if (is.data.frame(value)) value <- as.matrix(value)
    if (name %in% LISTS_OF_WORDS && is.null(names(value))) value <- as.array(as.character(value))
    if (is.list(value)) {
      if (is.null(names(value))) return(sprintf("[%s]", toString(vapply(value, to_json, ""))))
      items <- sprintf("%s: %s", spelt(names(value)), unlist(Map(to_json, value, names(value))))
      return(sprintf("{%s}", toString(items)))
    }
    value <- unclass(value)
    if (!length(value)) return("[]")
    if (length(value) == 1 && !is.array(value)) return(spelt(value))
    shape <- dim(as.array(value))
    text <- spelt(c(aperm(array(value, shape))))
    for (size in rev(shape)) text <- sprintf("[%s]", apply(matrix(text, size), 2, paste, collapse = ","))
    text
  }

  # The requests.

  hello <- function(operations) {
    given <- commandArgs(trailingOnly = TRUE)
    source(given[1], local = adapter, chdir = TRUE, keep.source = TRUE)
    settings <- if (length(given) > 1) jsonlite::parse_json(given[2])
    if (length(settings)) do.call(adapter$configure, settings)

    functions <- Filter(is.function, as.list(adapter, sorted = TRUE))
    options <- function(parameters) {
      has_default <- vapply(parameters, function(default) !identical(default, quote(expr = )), NA)
      as.array(as.character(names(parameters)[has_default | names(parameters) == "inputs"]))
    }
    constants <- mget(intersect(CONSTANTS, names(adapter)), adapter)
    names(constants) <- tolower(names(constants))
    for (name in intersect(c("limits", "bridges"), names(constants))) {
      constants[[name]] <- if (length(constants[[name]])) as.list(constants[[name]])
    }
    mentioned <- all.names(parse(given[1]))
    c(constants, list(
      protocol = 1,
      operations = lapply(functions[names(functions) %in% operations], function(each) options(formals(each))),
      uncalled = as.list(setdiff(names(functions), c(operations, "configure", mentioned[duplicated(mentioned)]))),
      packages = c(
        sapply(adapter$PACKAGES, function(name) format(utils::packageVersion(name)), simplify = FALSE),
        R = format(getRversion())
      )
    ))
  }

  answer <- function(request) {
    if (request$operation == "hello") return(hello(unlist(request$operations)))
    if (!is.function(adapter[[request$operation]])) unsupported(sprintf("no %s()", request$operation))
    model <- as_fields(request$model)
    converted <- function(given) {
      has_several <- "sequences" %in% names(request$arguments)
      Map(function(value, name) as_argument(value, name, model$emission, has_several), given, names(given))
    }
    values <- c(list(model = model), converted(request$arguments), converted(request$options))
    # The call holds names and not values, because an error quotes it.
    words <- lapply(names(values), as.name)
    names(words) <- ifelse(names(values) %in% names(request$options), names(values), "")
    value <- eval(as.call(c(as.name(request$operation), words)), values, adapter)
    as_answer(value, request$operation, model)
  }

  # It is no error, so that a library's own handlers let it through.
  unsupported <- function(why = "not implemented") {
    stop(structure(list(message = why), class = c("unsupported", "condition")))
  }
  assign("unsupported", unsupported, globalenv())

  # Only the user's own code has line numbers.
  own_lines <- function(calls) {
    line <- function(place) sprintf("%s:%d: %s\n", utils::getSrcFilename(place), place[1], as.character(place)[1])
    paste(lapply(utils::tail(Filter(length, lapply(calls, attr, "srcref")), 12), line), collapse = "")
  }

  failure <- function(error, calls) {
    # Many of R's messages say little without the call.
    place <- if (!is.null(error$call)) paste(", in", substr(deparse(error$call, nlines = 1), 1, 60))
    text <- substr(iconv(paste(c(conditionMessage(error), place), collapse = ""), to = "UTF-8", sub = "?"), 1, 2000)
    # Under this name a slip in the code is not taken for a refusal of invalid input.
    type <- if (grepl("^could not find function|^object '.*' not found", text)) "NameError" else "Error"
    list(error = list(type = type, message = text, traceback = paste0(own_lines(calls), type, ": ", text)))
  }

  reply <- function(request) {
    sink(stderr())
    on.exit(while (sink.number()) sink())
    calls <- NULL
    tryCatch(
      withCallingHandlers(
        to_json(list(id = request$id, value = suppressWarnings(answer(request)))),
        error = function(error) calls <<- sys.calls()
      ),
      unsupported = function(reason) to_json(list(id = request$id, unsupported = toString(reason$message))),
      error = function(error) to_json(c(list(id = request$id), failure(error, calls)))
    )
  }

  requests <- file("stdin", "r")
  while (length(line <- readLines(requests, 1))) {
    # Compiled code prints past the sink, and may have left a line unfinished.
    writeLines(c("", reply(jsonlite::parse_json(line))), useBytes = TRUE)
    flush(stdout())
  }
})

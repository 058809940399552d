# Writes reference.csv beside this script: our own cases, with the answers of R's exact LOESS.
# Usage: Rscript reference.R [output file]

set.seed(20120, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")

scattered <- function(n, d) round(matrix(runif(n * d), n) %*% diag(10^(seq_len(d) - 2), d), 5)
lattice <- function(side, d) as.matrix(expand.grid(rep(list(seq(0, 1, length.out = side)), d)))

case <- function(name, x, span, degree, normalize = TRUE, weighted = FALSE, robust = FALSE) {
  n <- nrow(x)
  d <- ncol(x)
  colnames(x) <- paste0("x", seq_len(d))
  low <- apply(x, 2, min)
  side <- apply(x, 2, max) - low
  unit <- t((t(x) - low) / side)
  y <- sin(4 * rowMeans(unit)) + unit[, 1] * unit[, d] + rnorm(n, sd = 0.1)
  if (robust) y[sample(n, 3)] <- c(4, -3, 5)
  y <- round(y, 4)
  w <- if (weighted) round(runif(n, 0.2, 3), 2) else rep(1, n)
  # New points, from a quarter of the range below the data to a quarter above.
  new <- round(t(low + side * matrix(runif(8 * d, -0.25, 1.25), d)), 5)
  colnames(new) <- colnames(x)

  family <- if (robust) "symmetric" else "gaussian"
  model <- loess(
    reformulate(colnames(x), "y"), data.frame(x, y), weights = w, span = span, degree = degree,
    normalize = normalize, family = family, surface = "direct", statistics = "exact"
  )
  at <- data.frame(rbind(x, new))
  # With se = TRUE, R's robust fitted values omit the prior weights, so they are asked for apart.
  numbers <- cbind(
    rbind(x, new), matrix(NA, n + 8, 4 - d), c(y, rep(NA, 8)), c(w, rep(NA, 8)),
    predict(model, at), predict(model, at, se = TRUE)$se.fit
  )
  text <- ifelse(is.na(numbers), "", sprintf("%.15g", numbers))
  colnames(text) <- c(paste0("x", 1:4), "y", "weight", "fit", "se")
  data.frame(case = name, span, degree, normalize, family, text)
}

cases <- rbind(
  case("line_constant", scattered(30, 1), 0.3, 0),
  case("line_linear", scattered(30, 1), 0.4, 1),
  case("line_wide", scattered(20, 1), 2.5, 2),
  case("line_tied", matrix(rep(1:12, 3)), 0.6, 2),
  case("line_robust", scattered(41, 1), 0.5, 2, robust = TRUE),
  case("plane_grid", lattice(9, 2), 0.17, 1),
  case("plane_grid_quadratic", lattice(7, 2), 0.5, 2),
  case("plane_raw_units", scattered(40, 2), 0.6, 2, normalize = FALSE),
  case("plane_weighted", scattered(40, 2), 0.5, 1, weighted = TRUE),
  case("plane_weighted_robust", scattered(50, 2), 0.7, 1, weighted = TRUE, robust = TRUE),
  case("space_default", scattered(50, 3), 0.75, 2),
  case("space_grid_wide", lattice(3, 3), 1.5, 2),
  case("four_linear", scattered(50, 4), 0.4, 1),
  case("four_weighted", scattered(60, 4), 1, 2, weighted = TRUE)
)

script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
output <- c(commandArgs(trailingOnly = TRUE), file.path(dirname(script), "reference.csv"))[1]
write.csv(cases, output, row.names = FALSE, quote = FALSE)

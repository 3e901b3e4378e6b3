// One program for every operation, because a compile takes minutes. `task` chooses:
// 1: the likelihood of a table of log densities; 2: the posteriors; 3: a path;
// 4, 5, 6: the likelihood with categorical, Gaussian or Poisson emissions, for its gradient.
data {
  int task;
  int K;
  int T;
  int D;  // features, or symbols
  vector[K] start;
  matrix[K, K] transition;
  matrix[K, task <= 3 ? T : 0] log_densities;
  array[task == 4 ? T : 0] int symbols;
  array[task == 5 ? T : 0, D] real values;
  array[task == 6 ? T : 0, D] int counts;
}
transformed data {
  // Here a refusal ends the run. In generated quantities it would be printed, and leave NaN.
  matrix[K, task == 2 ? T : 0] smoothed;
  if (task == 2) smoothed = hmm_hidden_state_prob(log_densities, transition, start);
  int free = task >= 4 ? K : 0;
}
parameters {
  // With no constraints, the gradient is by the entries themselves.
  vector[free] rho;
  matrix[free, free] Gamma;
  matrix[free, D] theta;
  matrix[task == 5 ? K : 0, D] variances;
  real unused;  // log_prob needs a parameter
}
model {
  if (task == 1) target += hmm_marginal(log_densities, transition, start);
  if (task >= 4) {
    matrix[K, T] logs = rep_matrix(0, K, T);
    for (t in 1:T) {
      for (k in 1:K) {
        if (task == 4) {
          logs[k, t] = log(theta[k, symbols[t]]);
        } else {
          for (d in 1:D) {
            if (task == 5) logs[k, t] += normal_lpdf(values[t, d] | theta[k, d], sqrt(variances[k, d]));
            else logs[k, t] += poisson_lpmf(counts[t, d] | theta[k, d]);
          }
        }
      }
    }
    target += hmm_marginal(logs, Gamma, rho);
  }
}
generated quantities {
  matrix[K, task == 2 ? T : 0] posteriors = smoothed;
  array[task == 3 ? T : 0] int path;
  if (task == 3) path = hmm_latent_rng(log_densities, transition, start);
}

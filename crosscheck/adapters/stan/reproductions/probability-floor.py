"""hmm_marginal gives an impossible observation a finite log density."""

import sys
from pathlib import Path

import numpy as np
from cmdstanpy import CmdStanModel, cmdstan_path

PROGRAM = """data { int T; matrix[2, T] log_omega; matrix[2, 2] Gamma; vector[2] rho; }
generated quantities {
  real marginal = hmm_marginal(log_omega, Gamma, rho);
  real last_state_is_1 = hmm_hidden_state_prob(log_omega, Gamma, rho)[1, T];
}"""
file = Path(cmdstan_path(), "probability_floor.stan")  # kept, so that it is compiled once
if not file.exists() or file.read_text() != PROGRAM:
    file.write_text(PROGRAM)
data = {"T": 1, "log_omega": [[-np.inf], [-np.inf]], "Gamma": [[0.5, 0.5], [0.5, 0.5]], "rho": [0.5, 0.5]}
fit = CmdStanModel(stan_file=file).sample(data, chains=1, iter_sampling=1, fixed_param=True, show_progress=False)
got = fit.stan_variable("marginal")[0]
right = -np.inf  # neither state can give the observation
print(f"got {got}\nright {right}")
sys.exit(not np.isclose(got, right))

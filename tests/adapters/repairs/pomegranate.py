"""Repairs of pomegranate 1.1.2. Each is only enough to show a cause; the narrower come first."""

import copy

import numpy as np
import torch


def log_moves(hmm):
    if hmm.edges.ndim == 2:
        return hmm.edges
    matrix = torch.full((hmm.k, hmm.k), -torch.inf, dtype=hmm.edges.dtype)
    matrix[hmm._edge_idx_starts, hmm._edge_idx_ends] = hmm.edges
    return matrix


def log_product(rows, matrix):
    return torch.logsumexp(rows[:, :, None] + matrix, dim=1)


def normalising(method, total):
    """Lowers each step's densities by what the running row gains there, which keeps the tables near zero."""

    def call(hmm, X=None, emissions=None, priors=None):
        logs = hmm._emission_matrix(X, priors) if emissions is None else emissions
        level, moves = logs.double().numpy().copy(), log_moves(hmm).double().numpy()
        level -= level.max(axis=2, keepdims=True)
        for steps in level:
            row = hmm.starts.numpy()
            for step in steps:
                step -= (row + step).max()
                row = total((row + step)[:, None] + moves, axis=0)
        return method(hmm, emissions=torch.tensor(level, dtype=logs.dtype))

    return call


def normalise_passes(kind):
    kind.forward_backward = normalising(kind.forward_backward, np.logaddexp.reduce)
    kind.viterbi = normalising(kind.viterbi, np.max)


def score_with_ends(hmm, batches, ends):
    """Under the moves that were learnt, and the end probabilities that the model had before."""
    other = copy.deepcopy(hmm)
    other.edges[:], other.ends[:] = torch.log_softmax(hmm.edges, dim=1), ends
    return sum(other.log_probability(batch).sum() for batch in batches)


def weigh_by_distance(kind):
    """The usual EM step for a t distribution, in the form that divides by the sum of the new weights."""
    summarize = kind.summarize

    def call(node, X, sample_weight=None):
        nearness = (node.dofs + 1) / (node.dofs + (X - node.means) ** 2 / node.covs)
        return summarize(node, X, nearness * sample_weight.reshape(len(X), -1))

    kind.summarize = call


def is_frozen(tensor):
    return getattr(tensor, "frozen", False)


DENSE, SPARSE = "hmm/dense_hmm.py", "hmm/sparse_hmm.py"
NORMAL, GAMMA = "distributions/normal.py", "distributions/gamma.py"
LOGNORMAL, STUDENT_T = "distributions/lognormal.py", "distributions/student_t.py"
NEW_COVS, NEW_MEANS = "_update_parameter(self.covs", "_update_parameter(self.means"
REPAIRS = {
    "log-tables-lose-digits": [
        (DENSE, "", "mend.normalise_passes(DenseHMM)"),
        (SPARSE, "", "mend.normalise_passes(SparseHMM)"),
    ],
    "length-1-raises": [(DENSE, "reshape(n, l-1, -1)", "reshape(n, l-1, self.k ** 2)")],
    "sample-variance-as-deviation": [
        (file, "distributions.Normal(self.means, self.covs)", "distributions.Normal(self.means, self.covs.sqrt())")
        for file in (NORMAL, LOGNORMAL)
    ],
    "student-t-sample-arguments": [
        (STUDENT_T, "StudentT(self.means, self.covs)", "StudentT(float(self.dofs), self.means, self.covs.sqrt())")
    ],
    "student-t-fitted-as-normal": [(STUDENT_T, "", "mend.weigh_by_distance(StudentT)")],
    "jacobian-missing": [
        (LOGNORMAL, "super().log_probability(x_log)", "super().log_probability(x_log) - x_log.sum(-1)")
    ],
    "spherical-sample-raises": [(NORMAL, "== 'diag':\n\t\t\treturn", "!= 'full':\n\t\t\treturn")],
    "gamma-newton-skipped": [(GAMMA, "new_shapes + self.tol", "new_shapes + torch.inf")],
    "gamma-nan-on-equal-values": [(GAMMA, "numerator = (", "thetas = thetas.clamp(min=1e-5); numerator = (")],
    "poisson-zero-rate": [("distributions/poisson.py", "X * self._log_lambdas", "torch.xlogy(X, self.lambdas)")],
    "impossible-scores-nan": [
        (file, "keepdims=True).values", "keepdims=True).values.nan_to_num(neginf=0)") for file in (DENSE, SPARSE)
    ],
    "sparse-omitted-ends": [
        (
            SPARSE,
            "self.ends = torch.empty(n, dtype=self.dtype, device=self.device) - inf",
            "self.ends = torch.full((n,), -math.log(n))",
        )
    ],
    "fit-stops-after-one-step": [
        ("hmm/_base.py", "logp, last_logp = None, None", "ends = self.ends.clone()"),
        (
            "hmm/_base.py",
            "if improvement <",
            "if (mend.score_with_ends(self, X, ends) - last_logp if i == 1 else improvement) <",
        ),
    ],
    "sparse-viterbi-no-way-in": [
        (
            SPARSE,
            "for j, idx in enumerate(idxs):",
            "for j, idx in ((j, idx) for j, idx in enumerate(idxs) if len(idx)):",
        )
    ],
    "chain-shorter-than-order": [("markov_chain.py", "distributions[1:-1]", "distributions[1:-1][:X.shape[1] - 1]")],
    "variance-floor-ignored": [(NORMAL, NEW_COVS, f"covs = covs.clamp(min=self.min_cov or -torch.inf); {NEW_COVS}")],
    "frozen-parameter-ignored-by-others": [
        (
            NORMAL,
            NEW_MEANS,
            f"covs = covs + (means - self.means) ** 2 if mend.is_frozen(self.means) else covs; {NEW_MEANS}",
        ),
        (GAMMA, "rates = 1.0 /", "shapes = self.shapes if mend.is_frozen(self.shapes) else shapes; rates = 1.0 /"),
    ],
    "rare-state-variance": [
        (NORMAL, "v / self._w_sum ** 2.0", "torch.outer(means, means)"),
        (NORMAL, "self._xw_sum ** 2.0 / self._w_sum ** 2.0", "means ** 2"),
        ("gmm.py", "dtype=torch.float32), device", "dtype=None), device"),
        ("distributions/independent_components.py", "dtype=torch.float32", "dtype=None"),
    ],
    "state-without-counts": [
        (
            "_utils.py",
            "value[...] = _cast_as_parameter(new_value)",
            "value[...] = torch.where(new_value.isnan(), value, new_value)",
        )
    ],
    "raw-moments": [
        (
            NORMAL,
            "X = _cast_as_tensor(X, dtype=self.means.dtype)\n",
            "X = _cast_as_tensor(X, dtype=self.means.dtype) - self.means.expand(X.shape)\n",
        ),
        (NORMAL, NEW_MEANS, f"means = means + self.means; {NEW_MEANS}"),
    ],
    "lost-mass": [
        (
            DENSE,
            "f[i] += torch.log(torch.matmul(p, t)) + p_max",
            "f[i] += mend.log_product(f[i-1], self.edges - t_max)",
        ),
        (
            DENSE,
            "torch.log(torch.matmul(p, t)) + t_max + p_max",
            "mend.log_product(b[i+1] + emissions[:, i+1], self.edges.T)",
        ),
        (SPARSE, "dtype=torch.float32", "dtype=emissions.dtype"),
        (SPARSE, "f[i] = alpha + torch.log(z)", "f[i] = mend.log_product(f[i-1], mend.log_moves(self))"),
        (
            SPARSE,
            "b[i] = alpha + torch.log(z)",
            "b[i] = mend.log_product(b[i+1] + emissions[:, i+1], mend.log_moves(self).T)",
        ),
    ],
}

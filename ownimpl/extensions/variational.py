"""Variational Bayes: EM on a belief about the parameters instead of on one value of them."""

from dataclasses import dataclass

from ownimpl.core.batch import Sequences, as_batch
from ownimpl.core.labels import Names
from ownimpl.core.probability import exact_sum
from ownimpl.core.results import Fit
from ownimpl.emissions.evidence import Evidence
from ownimpl.extensions.belief import Belief, Dirichlet
from ownimpl.fast.batched import expected_counts
from ownimpl.training.loop import Assessment, iterate
from ownimpl.transitions.chain import Chain
from ownimpl.transitions.process import Process


@dataclass(frozen=True)
class VariationalStep:
    """The updated posterior, and the evidence lower bound at the posterior that was given."""

    posterior: Belief
    bound: float


def variational_step(prior: Belief, posterior: Belief, sequences: Sequences) -> VariationalStep:
    if not (isinstance(prior, Belief) and isinstance(posterior, Belief)):
        raise ValueError("prior and posterior must both be Belief objects.")
    if prior.shapes != posterior.shapes:
        raise ValueError(f"the prior has shapes {prior.shapes}, but the posterior has {posterior.shapes}.")
    start, transition = Dirichlet(posterior.start), Dirichlet(posterior.transition)
    process = Process.of(Chain.from_logs(start.expected_logs(), transition.expected_logs()))
    emission = posterior.emission.expected_emission()
    evidence = Evidence.read(emission, Names("state", process.size, None), as_batch(sequences))
    emission.refuse_partial_rows(evidence.batch, evidence.values, "variational Bayes on a partly missing row")
    counts, scores = expected_counts(process, evidence)
    divergence = (
        start.divergence(Dirichlet(prior.start))
        + transition.divergence(Dirichlet(prior.transition))
        + posterior.emission.divergence(prior.emission)
    )
    updated = Belief(
        prior.start + counts.start, prior.transition + counts.moves[0], **prior.emission.updated(counts.emission)
    )
    return VariationalStep(updated, exact_sum(scores.tolist()) - divergence)


def fit_variational(
    prior: Belief, posterior: Belief, sequences: Sequences, max_steps: int = 100, tol: float | None = 1e-6
) -> Fit[Belief]:
    """Repeat `variational_step` from a starting posterior. The history is the bound, which never falls."""
    batch = as_batch(sequences)

    def assess(belief: Belief) -> Assessment[Belief]:
        step = variational_step(prior, belief, batch)
        return Assessment(step.bound, lambda: step.posterior)

    return iterate(posterior, assess, max_steps, tol)

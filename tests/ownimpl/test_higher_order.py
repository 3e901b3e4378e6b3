"""Chains and hidden models of order k against enumeration."""

from itertools import product

import numpy as np
import pytest

from ownimpl import Categorical, HigherOrderHMM, MarkovChain
from tests.ownimpl.oracle import assert_close, rows


def random_model(order, size=2):
    rng = np.random.default_rng(order)
    start, *transitions = (rng.dirichlet([3] * size, (size,) * memory) for memory in range(order + 1))
    return HigherOrderHMM(start, transitions, Categorical(rng.dirichlet([2] * 4, size)))


def entries(path, order):
    """For each step, which table it uses and which entry."""
    return [(min(t, order), path[max(t - order, 0) : t + 1]) for t in range(len(path))]


@pytest.mark.parametrize(("order", "size"), [(1, 3), (2, 3), (3, 2)])
def test_inference_and_em_match_enumeration(order, size):
    model, sequences = random_model(order, size), [[0, 3, 1, 1, 2], [2], [3, 0]]
    tables, probs = [model.start, *model.transitions], model.emission.probs
    counts, emitted = [np.zeros(table.shape) for table in tables], np.zeros(probs.shape)
    for sequence in sequences:
        steps = range(len(sequence))
        prior = {
            p: np.prod([tables[j][at] for j, at in entries(p, order)]) for p in product(range(size), repeat=len(steps))
        }
        joint = {path: chance * probs[path, sequence].prod() for path, chance in prior.items()}
        total, best, gamma = sum(joint.values()), max(joint, key=joint.get), np.zeros((len(steps), size))
        for path, weight in joint.items():
            gamma[steps, path] += weight / total
            for table, at in entries(path, order):
                counts[table][at] += weight / total
        emitted += gamma.T @ np.eye(4)[sequence]
        assert_close(model.log_likelihood(sequence), np.log(total))
        assert_close(model.posteriors(sequence), gamma)
        assert tuple(model.viterbi(sequence).path) == best
        assert_close(model.viterbi(sequence).log_probability, np.log(joint[best]))
        assert_close(MarkovChain(model.start, model.transitions).log_likelihood(best), np.log(prior[best]))
    for trained in (model.em_step(sequences), model.fit(sequences, 1).model):
        for found, used in zip(
            [trained.start, *trained.transitions, trained.emission.probs], [*counts, emitted], strict=True
        ):
            assert_close(found, rows(used))


def test_counting():
    chain = MarkovChain.uniform(["a", "b"], order=2).supervised([list("aabab"), list("b"), list("ab")])
    assert_close(chain.start, [2 / 3, 1 / 3])
    assert_close(chain.transitions[0], [[0.5, 0.5], [0.5, 0.5]])
    assert_close(chain.transitions[1], [[[0, 1], [1, 0]], [[0, 1], [0.5, 0.5]]])
    assert_close(
        MarkovChain.uniform(2).supervised([[0, 0, 0]], pseudocount=1).transitions[0], [[0.75, 0.25], [0.5, 0.5]]
    )


def test_counting_a_long_sample_gives_back_the_model():
    model = random_model(2)
    sample = model.sample(40_000, seed=0)
    counted = model.supervised([sample.observations], [sample.path])
    assert_close(counted.transitions[1], model.transitions[1], atol=0.03)
    assert_close(counted.emission.probs, model.emission.probs, atol=0.02)

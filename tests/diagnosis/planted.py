"""Ordinary wrong code: each entry edits a line or two of a right implementation."""

from pathlib import Path
from types import ModuleType
from typing import NamedTuple

GAUSSIAN = 'FAMILIES = ["categorical"]', 'FAMILIES = ["gaussian"]'
VITERBI_RETURN = "    return path\n"


def source_of(base, *edits):
    source = (Path(__file__).parents[1] / "implementations" / f"{base}.py").read_text()
    for old, new in edits:
        assert source.count(old) == 1, f"{old!r} occurs {source.count(old)} times in {base}"
        source = source.replace(old, new)
    return source


def implementation(base, *edits):
    module = ModuleType(base)
    exec(compile(source_of(base, *edits), base, "exec"), vars(module))
    return module


class Planted(NamedTuple):
    """`cause` is None for a mistake that is not in the catalogue. `small` is False where only large input fails."""

    cause: str | None
    check: str
    base: str
    edits: list
    small: bool = True


def log_space(cause, check, *edits, small=True):
    return Planted(cause, check, "log_space", list(edits), small)


def scaled(cause, check, *edits, small=True):
    return Planted(cause, check, "scaled", list(edits), small)


def covariates(cause, old, new):
    return Planted(cause, "log_likelihood", "covariates", [(old, new)])


def viterbi_returns(cause, expression, small=True):
    return log_space(cause, "viterbi", (VITERBI_RETURN, f"    return {expression}\n"), small=small)


TRANSPOSED = "_log(model.transition), b", "_log(model.transition.T), b"
SHIFTED = VITERBI_RETURN, "    return [0, *path[:-1]]\n"
UNSCALED = "c[t] = alpha[t].sum()", "c[t] = 1"

PLANTED = {
    "transposed in the likelihood": log_space("transposed-transition", "log_likelihood", TRANSPOSED),
    "transposed in Viterbi": log_space(
        "transposed-transition", "viterbi", ("delta[t - 1][:, None] + a", "delta[t - 1][:, None] + a.T")
    ),
    "transposed in the backward pass": log_space(
        "transposed-transition", "posteriors", ("lse(a + b[t + 1]", "lse(a.T + b[t + 1]")
    ),
    "emission table transposed": log_space(
        "transposed-emission",
        "log_likelihood",
        ("_log(e.probs[:, x].T)", "_log(np.array([[e.probs[o][k] for k in range(len(model.start))] for o in x]))"),
    ),
    "transition before the data": scaled(
        "transition-before-first-observation",
        "log_likelihood",
        ("alpha[t - 1] @ a if t else model.start", "(alpha[t - 1] if t else model.start) @ a"),
    ),
    "two states only": log_space(
        "two-states-hard-coded",
        "log_likelihood",
        (
            "return _log(model.start), _log(model.transition), b",
            "return _log(model.start[[0, 1]]), _log(model.transition[:2, :2]), b[:, :2]",
        ),
    ),
    "variance as deviation": log_space(
        "variance-and-deviation-confused", "log_likelihood", GAUSSIAN, ("np.sqrt(e.covariances)", "e.covariances")
    ),
    "no 2 pi": log_space("density-constant-missing", "log_likelihood", GAUSSIAN, (" - 0.5 * np.log(2 * np.pi)", "")),
    "first emission dropped": log_space(
        "first-observation-ignored", "log_likelihood", ("alpha[0] = pi + b[0]", "alpha[0] = pi")
    ),
    "previous observation": log_space(
        "forward-emission-misplaced", "log_likelihood", ("a, axis=0) + b[t]", "a, axis=0) + b[t - 1]")
    ),
    "max at the end": log_space("max-in-place-of-sum", "log_likelihood", ("return lse(_passes", "return max(_passes")),
    "start ignored": log_space("start-ignored", "viterbi", ("delta[0] = pi + b[0]", "delta[0] = b[0]")),
    "path shifted": log_space("shifted-backtrace", "viterbi", SHIFTED),
    "pointers shifted": log_space("shifted-backtrace", "viterbi", ("back[t + 1, path", "back[t, path")),
    "no backtrace": viterbi_returns("no-backtrace", "delta.argmax(axis=1)"),
    "posterior decoding": viterbi_returns("posterior-decoding-for-viterbi", "posteriors(model, x).argmax(axis=1)"),
    "path reversed": viterbi_returns("reversed-path", "path[::-1]"),
    "start state kept": viterbi_returns("start-state-in-path", "[0, *path]"),
    "last state unset": log_space("last-state-fixed", "viterbi", ("    path[-1] = delta[-1].argmax()\n", "")),
    "keyed by symbol": Planted("trellis-keyed-by-symbol", "viterbi", "dicts", [("list(range(len(words)))", "words")]),
    "pointers in int8": log_space(
        "pointers-in-a-byte",
        "viterbi",
        ("np.zeros(b.shape, dtype=int)", "np.zeros(b.shape, dtype=np.uint8)"),
        small=False,
    ),
    "transposed and shifted": log_space("transposed-transition+shifted-backtrace", "viterbi", TRANSPOSED, SHIFTED),
    "posteriors reversed": log_space("reversed-in-time", "posteriors", ("np.exp(joint)", "np.exp(joint)[::-1]")),
    "filtered": log_space("filtered-not-smoothed", "posteriors", ("joint = alpha + beta", "joint = alpha")),
    "emission twice": log_space(
        "emission-counted-twice", "posteriors", ("joint = alpha + beta", "joint = alpha + beta + _tables(model, x)[2]")
    ),
    "backward uses its own step": log_space(
        "backward-emission-misplaced", "posteriors", ("a + b[t + 1] + beta", "a + b[t] + beta")
    ),
    "no scaling": scaled("no-scaling", "log_likelihood", UNSCALED, small=False),
    "epsilon under the log": log_space(
        "floored-probabilities", "log_likelihood", ("return np.log(p)", "return np.log(p + 1e-12)")
    ),
    "clipped at 1e-300": log_space(
        "floored-probabilities", "viterbi", ("return np.log(p)", "return np.log(np.maximum(p, 1e-300))"), small=False
    ),
    "sentinel for log 0": log_space(
        "floored-probabilities", "log_likelihood", ("return np.log(p)", "return np.where(p > 0, np.log(p), -1e10)")
    ),
    "float32 likelihood": log_space(
        "float32-inside", "log_likelihood", ("return np.log(p)", "return np.log(p).astype(np.float32)")
    ),
    "float32 Viterbi": log_space(
        "float32-inside", "viterbi", ("return np.log(p)", "return np.log(p).astype(np.float32)"), small=False
    ),
    "phantom count": log_space(
        "phantom-counts", "em_step", ("np.zeros_like(model.transition)", "np.ones_like(model.transition)")
    ),
    "last observation left out": scaled(
        "last-observation-left-out", "em_step", ("for t in range(len(x)):", "for t in range(len(x) - 1):")
    ),
    "pair scale missing": scaled(
        "pair-scale-missing", "em_step", ("* a * b[t + 1] * beta[t + 1] / c[t + 1]", "* a * b[t + 1] * beta[t + 1]")
    ),
    "columns normalised": log_space(
        "wrong-axis-normalised", "em_step", ("moves.sum(axis=1, keepdims=True)", "moves.sum(axis=0)")
    ),
    "all visits in the denominator": log_space(
        "last-step-in-denominator", "em_step", ("moves.sum(axis=1, keepdims=True)", "mass")
    ),
    "only the last sequence": scaled(
        "one-sequence-only", "em_step", ("for x in sequences:", "for x in sequences[-1:]:")
    ),
    "sequences joined": scaled(
        "sequences-concatenated", "em_step", ("for x in sequences:", "for x in [np.concatenate(sequences)]:")
    ),
    "unvisited state": scaled(
        "state-without-counts", "em_step", ("np.where(sums > 0, counts / sums, old)", "counts / sums")
    ),
    "variance about the old mean": log_space(
        "variance-about-previous-mean", "em_step", GAUSSIAN, ("(data[:, None] - means)", "(data[:, None] - e.means)")
    ),
    "stop test reversed": log_space(
        "stops-early",
        "fit",
        (
            "        model = em_step(model, sequences)\n",
            "        before = sum(log_likelihood(model, x) for x in sequences)\n"
            "        model = em_step(model, sequences)\n"
            "        if sum(log_likelihood(model, x) for x in sequences) - before > 1e-6:\n            break\n",
        ),
    ),
    "logs taken in place": log_space(
        "arguments-modified",
        "arguments",
        ("_log(model.start), _log(model.transition)", "np.log(model.start, out=model.start), _log(model.transition)"),
    ),
    "NaN when impossible": scaled("impossible-scores-nan", "log_likelihood", ("c[t] or 1", "c[t]")),
    "backtrace short": log_space(
        "backtrace-stops-short", "viterbi", ("-1, -1):\n        path[t]", "0, -1):\n        path[t]")
    ),
    "indexed +=": scaled(
        "repeated-symbols-counted-once",
        "em_step",
        ("for t in range(len(x)):\n            seen[:, x[t]] += alpha[t] * beta[t]", "seen[:, x] += (alpha * beta).T"),
    ),
    "a least count": scaled(None, "em_step", ("sums > 0", "sums > 1e-10"), small=False),
    "densities floored": log_space(
        None,
        "log_likelihood",
        GAUSSIAN,
        ("_log(model.transition), b", "_log(model.transition), np.maximum(b, np.log(1e-300))"),
        small=False,
    ),
    "always zero": log_space(None, "log_likelihood", ("return lse(_passes(*_tables(model, x))[0][-1])", "return 0.0")),
    "scores rounded": log_space(
        None,
        "viterbi",
        ("options = delta[t - 1][:, None] + a", "options = (delta[t - 1][:, None] + a).round(5)"),
        small=False,
    ),
    "beam of 20 nats": log_space(
        None,
        "viterbi",
        (
            "delta[t] = options.max(axis=0) + b[t]",
            "delta[t] = options.max(axis=0) + b[t]\n        delta[t, delta[t] < delta[t].max() - 25] = -np.inf",
        ),
        small=False,
    ),
    "truncated at 1024 steps": log_space(
        None,
        "log_likelihood",
        ("lse(_passes(*_tables(model, x))", "lse(_passes(*_tables(model, x[:1024]))"),
        small=False,
    ),
    "symbols in a byte": log_space(
        None, "log_likelihood", ("e.probs[:, x].T", "e.probs[:, x.astype(np.uint8)].T"), small=False
    ),
    "length 1 mishandled": log_space(
        None, "viterbi", ("path[-1] = delta[-1].argmax()", "path[-1] = delta[t].argmax()")
    ),
    "the length as the number of states": log_space(
        None,
        "log_likelihood",
        ("    alpha[0] = pi + b[0]\n", "    for k in range(min(b.shape)):\n        alpha[0, k] = pi[k] + b[0, k]\n"),
    ),
    "duplicates dropped": scaled(
        None, "em_step", ("for x in sequences:", "for x in {s.tobytes(): s for s in sequences}.values():"), small=False
    ),
    "off by a millionth": log_space(None, "log_likelihood", ("return lse(_passes", "return 1e-6 + lse(_passes")),
    "inputs of the step before": covariates("inputs-of-previous-step", "inputs[steps])", "inputs[steps - 1])"),
    "softmax down the columns": covariates("softmax-over-columns", "lse(logits, axis=2", "lse(logits, axis=1"),
    "a period out of phase": covariates("phase-shifted", "[(steps - 1) %", "[steps %"),
    "the oldest lag first": covariates("lags-reversed", "in range(1, _lags(e) + 1)", "in range(_lags(e), 0, -1)"),
    "lag weights transposed": covariates(
        "lag-weights-transposed", "extend(e.lag_weights.swapaxes(0, 1))", "extend(e.lag_weights.transpose(1, 0, 3, 2))"
    ),
    "zeros from one source": covariates(
        "zeros-miscounted", "np.logaddexp(np.log(e.zero_probs), others) if", "np.log(e.zero_probs) if"
    ),
    "a size as a dispersion": covariates(
        "size-and-dispersion-confused",
        "        orders = -betaln",
        '        e = type(e)(**vars(e) | {"sizes": 1 / e.sizes})\n        orders = -betaln',
    ),
    "an intercept left out": covariates(None, "logits = moves.intercepts + np", "logits = np"),
}

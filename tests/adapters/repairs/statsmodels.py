"""Repairs of statsmodels 0.15.0. Its filter is compiled, so the shift is made around it."""


def shifting(unshifted):
    def call(initial, moves, logs, order):
        peaks = logs.reshape(-1, logs.shape[-1]).max(axis=0)
        marginal, predicted, scores, *others = unshifted(initial, moves, logs - peaks, order)
        return marginal, predicted, scores + peaks, *others

    return call


REPAIRS = {
    "outlier-gives-nan": [
        (
            "tsa/regime_switching/markov_switching.py",
            "",
            "cy_hamilton_filter_log = mend.shifting(cy_hamilton_filter_log)",
        )
    ]
}

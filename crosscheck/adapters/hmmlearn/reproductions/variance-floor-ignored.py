"""fit() returns a variance below min_covar, which is documented as a floor."""

from hmmlearn.hmm import GaussianHMM

got = GaussianHMM(1, min_covar=1.0).fit([[-0.1], [0.1]]).covars_.item()

floor = 1.0  # the data's own variance is 0.01, so the floor applies
print("got  ", got)
print("right at least", floor)
raise SystemExit(0 if got >= floor else 1)

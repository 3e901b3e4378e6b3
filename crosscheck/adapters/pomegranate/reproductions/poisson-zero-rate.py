"""A Poisson with a rate of 0, which the constructor accepts and fit() can give, scores a count of 0 as NaN."""

from pomegranate.distributions import Poisson

got = Poisson([0.0]).log_probability([[0]]).item()

right = 0.0  # the probability of no events is exp(-rate), which is 1
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-6 else 1)

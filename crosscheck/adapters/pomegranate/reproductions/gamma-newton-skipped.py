"""Gamma.fit can return its first guess at the shape unrefined, over 1% off where tol is 1e-4."""

from pomegranate.distributions import Gamma

got = Gamma().fit([[1.0], [100.0]]).shapes.item()

# The likeliest shape k solves log(k) - digamma(k) = log(mean of x) - mean of log(x), which is log(5.05).
right = 0.405463
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-4 else 1)

"""LogNormal.log_probability leaves out the factor 1 / x, so its density does not integrate to 1."""

import math

from pomegranate.distributions import LogNormal

x = 10.0
got = LogNormal([0.0], [[1.0]]).log_probability([[x]]).item()

# The density of x is the normal density of log x, times the slope of log x, which is 1 / x.
right = -(math.log(x) ** 2) / 2 - math.log(2 * math.pi) / 2 - math.log(x)
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-4 else 1)

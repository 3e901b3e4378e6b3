"""A Normal's fitted variance loses every digit when the data are far from zero."""

from pomegranate.distributions import Normal

normal = Normal([10_000.0], [1.0], covariance_type="diag")
got = normal.fit([[9_999.0], [10_001.0]]).covs.item()

right = 1.0  # both values are exact in float32, and 1 away from their mean
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-2 else 1)

"""With its means frozen, a Normal takes its variance about the data's mean, and not about the frozen one."""

from pomegranate.distributions import Normal

normal = Normal([0.0], [1.0], covariance_type="diag")
normal.means.frozen = True  # the documented way to freeze one parameter
got = normal.fit([[1.0], [3.0]]).covs.item()

right = (1**2 + 3**2) / 2  # the likeliest variance is the mean squared distance from the mean, which stays 0
print("got  ", got)
print("right", right)
raise SystemExit(0 if abs(got - right) < 1e-4 else 1)

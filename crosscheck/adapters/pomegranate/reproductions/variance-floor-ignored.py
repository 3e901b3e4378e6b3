"""Normal.fit returns a variance below min_cov, which is documented as the minimum."""

from pomegranate.distributions import Normal

got = Normal(covariance_type="diag", min_cov=1.0).fit([[-0.1], [0.1]]).covs.item()

floor = 1.0  # the data's own variance is 0.01, so the floor applies
print("got  ", got)
print("right at least", floor)
raise SystemExit(0 if got >= floor else 1)

"""A spherical Normal's sample() returns None, so an HMM that has one raises when it is sampled."""

from pomegranate.distributions import Normal
from pomegranate.hmm import DenseHMM

state = Normal([0.0], [1.0], covariance_type="sphere")
model = DenseHMM([state], edges=[[1.0]], starts=[1.0], ends=[0.0], sample_length=3)
try:
    got = tuple(model.sample(1)[0].shape)
except TypeError as error:
    got = repr(error)

right = (3, 1)  # three steps of one feature
print("got  ", got)
print("right a sample of shape", right)
raise SystemExit(0 if got == right else 1)

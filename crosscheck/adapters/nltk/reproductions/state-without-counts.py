"""train_supervised gives a state that only ends sequences no transitions, so the model cannot be sampled."""

import random
import sys

from nltk.tag.hmm import HiddenMarkovModelTrainer

tagger = HiddenMarkovModelTrainer().train_supervised([[("go", "VERB"), (".", "STOP")]])
try:
    got = len(tagger.random_sample(random.Random(0), 3))
except Exception as error:
    got = repr(error)
right = 3  # the data leave the moves from STOP open, but any distribution there gives 3 tokens
print("got", got)
print("right", right)
sys.exit(got != right)

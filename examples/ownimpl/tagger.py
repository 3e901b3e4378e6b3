"""Part-of-speech taggers of order 1 and 2, counted from a CoNLL-U file and tested on every fifth sentence.

python tagger.py [FILE.conllu]

The sample beside this script is tiny and model-labelled: it shows the format and measures nothing.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from ownimpl import Batch, Categorical, HigherOrderHMM, MarkovChain

UNKNOWN = "<unknown>"


def read_sentences(path):
    """Each sentence as (words, tags). Comments, word ranges (1-2) and empty nodes (1.1) are skipped."""
    for block in path.read_text(encoding="utf-8-sig").split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n")]
        rows = [row for row in rows if row[0].isdigit() and len(row) == 10]
        if rows:
            yield [row[1].lower() for row in rows], [row[3] for row in rows]


parser = argparse.ArgumentParser(description="Part-of-speech taggers of order 1 and 2.")
parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).with_name("sample.conllu"))
file = parser.parse_args().file
try:
    sentences = list(read_sentences(file))
except (OSError, UnicodeError) as error:
    parser.error(f"cannot read {file}: {error}")
if len(sentences) < 5:
    parser.error(f"{file} has {len(sentences)} CoNLL-U sentences, but at least 5 are needed.")
train, test = [one for n, one in enumerate(sentences) if n % 5 != 4], sentences[4::5]

# Words seen only once stand in for the words that training never sees.
frequency = Counter(word for words, _ in train for word in words)
vocabulary = sorted({UNKNOWN} | {word for word, count in frequency.items() if count > 1})
tagset = sorted({tag for _, tags in train for tag in tags})


def known(some):
    return Batch([[word if frequency[word] > 1 else UNKNOWN for word in words] for words, _ in some])


for order in (1, 2):
    chain = MarkovChain.uniform(tagset, order)
    emission = Categorical(np.full((len(tagset), len(vocabulary)), 1 / len(vocabulary)), vocabulary)
    blank = HigherOrderHMM(chain.start, chain.transitions, emission, states=tagset)
    tagger = blank.supervised(known(train), [tags for _, tags in train], pseudocount=0.01)
    guesses = [tag for found in tagger.viterbi(known(test)) for tag in found.states]
    answers = [tag for _, tags in test for tag in tags]
    right = sum(guess == answer for guess, answer in zip(guesses, answers, strict=True))
    print(f"order {order}: {right} of {len(answers)} held-out words right ({right / len(answers):.1%})")
    print("  " + " ".join(f"{word}/{tag}" for word, tag in zip(test[0][0], guesses, strict=False)))

"""The HMM tagger of NLTK."""

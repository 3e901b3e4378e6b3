"""The Viterbi decoder of librosa."""

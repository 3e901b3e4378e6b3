"""HiddenMarkov, an R package."""

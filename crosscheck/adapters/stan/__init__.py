"""Stan's hidden Markov model functions, through CmdStanPy."""

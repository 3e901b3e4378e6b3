"""The side of the protocol that runs inside other people's environments: Python 3.8+ and numpy only."""

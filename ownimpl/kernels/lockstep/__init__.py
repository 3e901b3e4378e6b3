"""A constant chain over eight stretches of data at once, one in each lane of a vector.

A stretch is a whole sequence, or a piece of a long one. `sweeps` is the way in.
"""

"""The HMM functions of Octave's statistics package."""
